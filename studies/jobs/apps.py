from django.apps import AppConfig


class JobsConfig(AppConfig):
    name = "studies.jobs"

    def ready(self) -> None:
        from studies.jobs import queues, running

        queues.deliver_to(running.work_on)
