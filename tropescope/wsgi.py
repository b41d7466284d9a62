import os
from contextlib import ExitStack

from django.core.wsgi import get_wsgi_application

from studies.locks import using_the_data

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tropescope.settings")
application = get_wsgi_application()

# Held until the process ends, as `serve` holds it, so that `restore` is refused under this server too.
_held = ExitStack()
_held.enter_context(using_the_data())
