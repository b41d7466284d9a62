from django.urls import path

from exports import views

app_name = "exports"

# Under /studies/<slug>/export/
urlpatterns = [
    path("", views.index, name="index"),
    path("manifest-to-fill-in.csv", views.manifest_to_fill_in, name="manifest_to_fill_in"),
    path("<slug:table>.csv", views.download, name="table"),
    path("<slug:table>.dictionary.csv", views.dictionary, name="dictionary"),
]
