from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in


class StudiesConfig(AppConfig):
    name = "studies"

    def ready(self) -> None:
        from studies.logins import describe_login

        user_logged_in.connect(describe_login)
