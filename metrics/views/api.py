from rest_framework.request import Request
from rest_framework.response import Response

from metrics.choices import AGREEMENT_FILTERS, VALUE_FILTERS, Choices
from metrics.data.records import Records
from metrics.results import agreement_json, stereotyping_json
from studies.api import PiApiView


class AgreementView(PiApiView):
    def get(self, request: Request, slug: str) -> Response:
        choices = Choices(Records(self.member.study), AGREEMENT_FILTERS, request.query_params)
        return Response(agreement_json(choices.dataset(independent=True)), headers={"Cache-Control": "no-store"})


class StereotypingView(PiApiView):
    def get(self, request: Request, slug: str) -> Response:
        choices = Choices(Records(self.member.study), VALUE_FILTERS, request.query_params)
        analysis = choices.stereotyping(request.query_params.get("outcome", ""), request.query_params.get("margin"))
        return Response(stereotyping_json(analysis), headers={"Cache-Control": "no-store"})
