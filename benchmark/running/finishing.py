"""The end of a run: its manifest, its views, and last W&B."""

from benchmark.manifest import Manifest
from benchmark.reporting.html.report import write_report
from benchmark.reporting.tracking import track
from benchmark.reporting.views import write_views
from benchmark.running.collect import collect
from benchmark.running.ledger import Ledger
from benchmark.running.plan import Plan
from benchmark.running.runner import Outcome
from benchmark.store import Store, key_of


def finish(plan: Plan, store: Store, ledger: Ledger, outcome: Outcome, mode: str, show: bool = True) -> Manifest:
    folder = store.out / plan.config.name
    with store.lock(key_of("views", plan.config.name)):
        manifest = collect(plan, store, outcome)
        manifest.save(folder)
        ledger.but(finished=not outcome.failures).save(store)
        write_report(manifest, write_views(manifest, folder, show), folder)
        track(manifest, store, plan.config.experiment.tracking, mode)
    return manifest
