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
from montfleet_server.web.pages.forms import note_typed
from montfleet_server.web.pages.visit import refuse_other_sites

router = APIRouter(dependencies=[Depends(refuse_other_sites), Depends(note_typed)])
for page in regressions, submissions, changes, rankings, history, alerts, fleet, kernels, signing, actions:
    router.include_router(page.router)
