from fastapi import APIRouter, Depends

from montfleet_server.web.pages import (
    actions,
    alerts,
    changes,
    fleet,
    history,
    kernels,
    rankings,
    regressions,
    signing,
    submissions,
)
from montfleet_server.web.pages.visit import refuse_other_sites

router = APIRouter(include_in_schema=False, dependencies=[Depends(refuse_other_sites)])
for page in regressions, submissions, changes, rankings, history, alerts, fleet, kernels, signing, actions:
    router.include_router(page.router)
