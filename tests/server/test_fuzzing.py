import json
import os
from contextlib import suppress
from unittest import SkipTest

import hypothesis
import pytest
import schemathesis

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 8))
# These would send to whatever address was made up, or revoke the token in use.
LEFT_OUT = {"POST /api/v1/destinations/{destination_id}/test", "DELETE /api/v1/tokens/{token_id}"}


@pytest.mark.parametrize("mode", schemathesis.GenerationMode)
def test_no_request_causes_a_server_error(service, repo, mode):
    """No task is done here, so no address that gets stored is ever called."""
    service.post("/submissions", ref="main")
    service.agents[0].claim()
    schema = schemathesis.openapi.from_dict(service.app.openapi())
    operations = [found.ok() for found in schema.get_all_operations() if found.ok().label not in LEFT_OUT]
    assert len(operations) > 30

    for operation in operations:

        @hypothesis.settings(max_examples=EXAMPLES, suppress_health_check=hypothesis.HealthCheck, phases=["generate"])
        @hypothesis.given(case=operation.as_strategy(mode), hits=hypothesis.strategies.booleans())
        def survives(case, hits):
            if hits:  # A made-up id would only ever reach the 404.
                case.path_parameters = {key: "demo" if key == "name" else 2 for key in case.path_parameters or ()}
            if case.operation.label == "POST /api/v1/projects" and isinstance(case.body, dict):
                case.body["repository"] = str(repo.path)
            request = case.as_transport_kwargs(base_url="http://testserver")
            as_agent = service.agents[0].headers if "/agent/" in case.path else {}
            response = service.admin.request(
                request["method"],
                request["url"],
                params={key: value for key, value in (request["params"] or {}).items() if key != "wait"},
                content=json.dumps(request.get("json"), default=str),
                headers={"content-type": "application/json", **as_agent},
            )
            assert response.status_code < 500, response.text

        with suppress(hypothesis.errors.Unsatisfiable, SkipTest):  # Some routes take nothing that could be invalid.
            survives()
