from django.urls import path, re_path

from metrics.measures import views
from metrics.measures.pages import PAGES
from metrics.views.exhibits import FILE_NAME

app_name = "measures"

# Under /studies/<slug>/measures/
urlpatterns = [
    path("", views.index, name="index"),
    path("rescore/", views.rescore, name="rescore"),
    path("texts/", views.edit_texts, name="texts"),
    path("unreadable/", views.unreadable, name="unreadable"),
    path("models/<int:instrument_id>/remove/", views.remove, name="remove"),
]
for name, page in PAGES.items():
    files = rf"^{name}/{FILE_NAME}$"
    urlpatterns += [
        path(f"{name}/", views.page_view(page), {"page": name}, name=name),
        re_path(files, views.download_view, {"page": name}, name=f"{name}_file"),
    ]
