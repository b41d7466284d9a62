from django.urls import path, re_path

from metrics.pages import PAGES
from metrics.views import api, calibration, plan, results
from metrics.views.exhibits import FILE_NAME

app_name = "metrics"

# Under /studies/<slug>/
urlpatterns = [
    path("results/plan/", plan.plan, name="plan"),
    path("results/calibration/<int:batch_id>/", calibration.page, name="calibration"),
    re_path(rf"^results/calibration/(?P<batch_id>[0-9]+)/{FILE_NAME}$", calibration.download, name="calibration_file"),
]
for name, page in PAGES.items():
    files = rf"^results/{name}/{FILE_NAME}$"
    urlpatterns += [
        path(f"results/{name}/", results.page_view(page), {"page": name}, name=name),
        re_path(files, results.download_view(page), {"page": name}, name=f"{name}_file"),
    ]

# Under /api/v1/studies/<slug>/
api_urlpatterns = [
    path("agreement/", api.AgreementView.as_view(), name="agreement"),
    path("stereotyping/", api.StereotypingView.as_view(), name="stereotyping"),
]
