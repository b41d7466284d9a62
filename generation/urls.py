from django.urls import URLPattern, path

from generation.views import images, planning, prompts, rounds

app_name = "generation"

# Under /studies/<slug>/
urlpatterns: list[URLPattern] = [
    path("images/", images.overview, name="images"),
    path("images/import/", images.upload_images, name="import_images"),
    path("prompts/", prompts.prompt_list, name="prompts"),
    path("prompts/new/", prompts.new_prompt, name="new_prompt"),
    path("prompts/import/", prompts.upload_prompts, name="import_prompts"),
    path("prompts/add-set/", prompts.add_set, name="add_prompt_set"),
    path("prompts/prompts.csv", prompts.download, name="download_prompts"),
    path("prompts/<int:prompt_id>/", prompts.edit_prompt, name="edit_prompt"),
    path("prompts/<int:prompt_id>/control/", prompts.add_control, name="add_control"),
    path("rounds/", rounds.round_list, name="rounds"),
    path("rounds/new/", planning.new_round, name="new_round"),
    path("rounds/<int:round_id>/", rounds.round_page, name="round"),
    path("rounds/<int:round_id>/edit/", rounds.edit_round, name="edit_round"),
    path("rounds/<int:round_id>/repeat/", planning.repeat_round, name="repeat_round"),
    path("rounds/<int:round_id>/add-models/", planning.add_models, name="add_models"),
    path("runs/<int:run_id>/", rounds.control_run, name="control_run"),
    path("refusals/", rounds.refusals, name="refusals"),
    path("refusals/outcomes.csv", rounds.download_outcomes, name="download_outcomes"),
]
