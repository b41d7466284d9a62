from django.urls import path

from metrics.measures import views

app_name = "measures"

# Under /studies/<slug>/measures/
urlpatterns = [
    path("", views.index, name="index"),
    path("rescore/", views.rescore, name="rescore"),
    path("texts/", views.edit_texts, name="texts"),
    path("unreadable/", views.unreadable, name="unreadable"),
    path("models/<int:instrument_id>/remove/", views.remove, name="remove"),
    *views.MEASURES.routes(),
]
