from typing import Any

from axes.handlers.proxy import AxesProxyHandler
from django import forms
from django.contrib import messages
from django.contrib.auth import authenticate, login, update_session_auth_hash
from django.contrib.auth.password_validation import validate_password
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from studies import accounts, joining
from studies.access import account, public, signed_in
from studies.errors import UserError
from studies.forms import SittingSizeField, errors_on
from studies.models import User


class NewPasswordForm(forms.Form):
    password = forms.CharField(
        label="New password",
        help_text="At least 10 characters. A few unrelated words work well.",
        strip=False,
        validators=[validate_password],
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    again = forms.CharField(
        label="The same password again", strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if "password" in data and data["password"] != data.get("again"):
            self.add_error("again", "The two passwords are different.")
        return data


class FirstAccountForm(NewPasswordForm):
    username = forms.CharField(max_length=100, widget=forms.TextInput({"autocomplete": "username"}))
    field_order = ["username"]


class ChangePasswordForm(NewPasswordForm):
    current = forms.CharField(
        label="Current password", strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )
    field_order = ["current"]


class PreferencesForm(forms.ModelForm):
    sitting_size = SittingSizeField(
        "Images in one sitting",
        "After this many, you get a page where you can stop or go on. Leave it empty for no limit.",
    )
    break_minutes = forms.IntegerField(
        label="Minutes between break reminders",
        help_text="A quiet line of text, shown between two images. Leave it empty for no reminders.",
        min_value=1,
        max_value=240,
        required=False,
    )

    class Meta:
        model = User
        fields = ["palette", "text_size", "shortcuts", "sitting_size", "break_minutes"]
        labels = {"palette": "Colours", "shortcuts": "Use keyboard shortcuts when coding"}
        widgets = {"palette": forms.RadioSelect, "text_size": forms.RadioSelect}


@public
def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    found = accounts.find_invitation(secret)
    if found is None:
        return render(request, "registration/invitation.html", status=404)
    form = (NewPasswordForm if found.user else FirstAccountForm)(request.POST or None)
    if form.is_valid():
        with errors_on(form):
            data = form.cleaned_data
            user = accounts.accept_invitation(found, data["password"], data.get("username", ""))
            login(request, user, "django.contrib.auth.backends.ModelBackend")
            return redirect("home")
    return render(request, "registration/invitation.html", {"form": form, "invited": found.user})


@public
def join(request: HttpRequest, secret: str) -> HttpResponse:
    link = joining.find_join_link(secret)
    if link is None:
        return render(request, "registration/invitation.html", status=404)
    form = ChangePasswordForm(request.POST or None)
    if form.is_valid():
        with errors_on(form):
            user = _checked_as_a_login(request, link.user, form.cleaned_data["current"])
            member = joining.join(link, user, form.cleaned_data["password"])
            login(request, user, "django.contrib.auth.backends.ModelBackend")
            return redirect(member.study)
    return render(request, "registration/join.html", {"form": form, "link": link})


def _checked_as_a_login(request: HttpRequest, user: User, password: str) -> User:
    """So that wrong passwords count towards the lock-out."""
    # A failure is stored with its address and its form, which here hold a link's secret and a new password.
    AxesProxyHandler.update_request(request)
    request.axes_path_info, request.POST = reverse("login"), QueryDict()  # type: ignore[attr-defined]
    if isinstance(found := authenticate(request, username=user.username, password=password), User):
        return found
    raise UserError("The current password is wrong.")


@signed_in
def password(request: HttpRequest) -> HttpResponse:
    user = account(request)
    form = ChangePasswordForm(request.POST or None)
    if form.is_valid():
        with errors_on(form):
            accounts.change_password(user, form.cleaned_data["current"], form.cleaned_data["password"])
            update_session_auth_hash(request, user)
            messages.success(request, "Your password is changed. You are logged out everywhere else.")
            return redirect("home")
    return render(request, "registration/password.html", {"form": form})


@signed_in
def preferences(request: HttpRequest) -> HttpResponse:
    back = request.GET.get("next", "")
    if not (back.startswith("/") and url_has_allowed_host_and_scheme(back, None)):
        back = reverse("home")
    form = PreferencesForm(request.POST or None, instance=User.objects.get(pk=account(request).pk))
    if form.is_valid():
        accounts.set_preferences(account(request), form.cleaned_data)
        return redirect(back)
    return render(request, "studies/preferences.html", {"form": form, "back": back})
