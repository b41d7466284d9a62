from django.urls import path

from tropescope.correcting.views import choosing, coders, images, names

app_name = "correcting"

# Under /studies/<slug>/. Each lies under the section that the navigation should mark.
urlpatterns = [
    path("images/rename/<slug:what>/", names.rename, name="rename"),
    path("images/delete/<slug:what>/", names.delete_empty, name="delete_empty"),
    path("images/control/", names.change_control, name="control"),
    path("images/choose-prompts/", choosing.choose_prompts, name="choose_prompts"),
    path("images/correct-prompt/<int:prompt_id>/", names.correct_prompt, name="prompt"),
    path("codebook/codes/<str:key>/delete/", names.delete_code, name="delete_code"),
    path("team/<int:member_id>/rename/", coders.rename_or_merge, name="coder"),
    path("team/<int:member_id>/swap/", coders.swap, name="swap_coders"),
    path("browse/relabel/", images.relabel, name="relabel"),
    path("browse/exclude/", images.exclude, name="exclude"),
    path("browse/include/", images.include, name="include"),
    path("browse/delete/", images.delete, name="delete_images"),
]
