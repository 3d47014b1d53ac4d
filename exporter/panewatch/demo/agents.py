"""The demo's agents: who they are, where they work, and which script each one follows."""

from collections.abc import Callable
from typing import NamedTuple

from panewatch.demo.job import Job, Script
from panewatch.demo.looping_agent import Task
from panewatch.demo.scripts import data_pipeline, docs_site, infra, mobile_app, shop_api, storefront
from panewatch.demo.scripts.other_clients import BACKUP_ALARM, COUPON_TESTS, SITEMAP

# Short, so that a stuck agent is soon seen.
STUCK_AFTER = 15.0
_OPUS, _SONNET, _HAIKU = "claude-opus-4-7", "claude-sonnet-4-6", "claude-haiku-4-5"


class AgentSpec(NamedTuple):
    """One of the demo's agents. Two on one branch of a repository share a folder, and so can change the same files."""

    name: str
    title: str
    repository: str
    branch: str
    model: str
    script: Callable[[Job], Script] | None = None  # for an agent of Claude Code
    task: Task | None = None  # for one of another client. Codex's has neither, and stays at its usage limit.


def _in(repository: str, *agents: tuple[Callable[[Job], Script], str, str, str]) -> list[AgentSpec]:
    """Each agent is given as its script, after which it is named, its title, its branch and its model."""
    return [
        AgentSpec(script.__name__.replace("_", "-"), title, repository, branch, model, script)
        for script, title, branch, model in agents
    ]


AGENTS = (
    *_in(
        "shop-api",
        (shop_api.order_export, "Export orders as CSV", "feat/order-export", _OPUS),
        (shop_api.billing_backend, "Build subscription billing", "feat/billing", _OPUS),
        (shop_api.auth_refresh, "Add refresh tokens", "feat/refresh-tokens", _SONNET),
        (shop_api.tax_rounding, "Find the cent that invoices lose", "fix/tax-rounding", _SONNET),
        (shop_api.rate_limits, "Limit requests to the public API", "feat/rate-limits", _OPUS),
        (shop_api.code_review, "Review the open branches", "main", _SONNET),
    ),
    *_in(
        "storefront",
        (storefront.checkout_ui, "Rebuild checkout as one page", "main", _SONNET),
        (storefront.design_system, "Move the buttons to the colour tokens", "main", _HAIKU),
        (storefront.deps_upgrade, "Upgrade to React 19", "chore/react-19", _SONNET),
        (storefront.flaky_tests, "Fix the flaky checkout test", "fix/flaky-checkout", _SONNET),
        (storefront.cart_currency, "Show prices in the buyer's currency", "feat/currency", _SONNET),
    ),
    *_in(
        "data-pipeline",
        (data_pipeline.search_index, "Move search to the new index", "feat/search-v2", _OPUS),
        (data_pipeline.import_profiler, "Profile the nightly import", "perf/import", _SONNET),
    ),
    AgentSpec("invoice-backfill", "Backfill last year's invoices", "data-pipeline", "feat/backfill", "gpt-5.5"),
    *_in("infra", (infra.infra_rollout, "Roll the new schema out to staging", "release/staging", _SONNET)),
    *_in(
        "docs-site",
        (docs_site.api_docs, "Document the webhooks", "docs/webhooks", _HAIKU),
        (docs_site.issue_triage, "Triage the new issues", "main", _HAIKU),
    ),
    *_in(
        "mobile-app",
        (mobile_app.push_alerts, "Send push notifications", "feat/push", _SONNET),
        (mobile_app.offline_mode, "Make the settings screen work offline", "fix/offline-settings", _SONNET),
    ),
    AgentSpec("sitemap", "Generate a sitemap", "storefront", "feat/sitemap", "claude-sonnet-4.6", task=SITEMAP),
    AgentSpec("coupon-tests", "Test the coupon rules", "shop-api", "test/coupons", _SONNET, task=COUPON_TESTS),
    AgentSpec("backup-alarm", "Alert on a missed backup", "infra", "feat/backup-alarm", _SONNET, task=BACKUP_ALARM),
)
# The second machine, and its agents.
HOST_NAME = "build"
HOST_AGENTS = _in(
    "shop-api",
    (shop_api.db_migration, "Rehearse migration 0087", "main", _OPUS),
    (shop_api.load_test, "Load-test staging for the sale", "perf/sale", _SONNET),
)
