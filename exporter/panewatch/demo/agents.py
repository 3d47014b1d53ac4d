"""The demo's agents: who they are, where they work, and which script each one plays."""

from collections.abc import Callable
from typing import NamedTuple

from panewatch.demo import asking, working
from panewatch.demo.job import Job, Project, Script

# Short, so that a stuck agent is soon seen.
STUCK_AFTER = 15.0
_OPUS, _SONNET, _HAIKU = "claude-opus-4-7", "claude-sonnet-4-6", "claude-haiku-4-5"


class AgentSpec(NamedTuple):
    """One of the demo's agents. Two on the same branch of a project share a folder, and so change the same files."""

    name: str
    title: str
    project: Project
    branch: str
    model: str
    script: Callable[[Job], Script]


_API = Project("shop-api", ("src/orders.py", "src/export.py", "src/auth.py", "src/db.py"), "make build", "pytest -q")
_WEB = Project("storefront", ("src/Cart.tsx", "src/Pay.tsx", "src/api.ts"), "npm run build", "npm test")
_DATA = Project("data-pipeline", ("src/index.rs", "src/load.rs", "src/batch.rs"), "cargo build", "cargo test")
_INFRA = Project("infra", ("main.tf", "network.tf", "test/vpc_test.go"), "terraform validate", "go test ./...")
_DOCS = Project("docs-site", ("webhooks.md", "events.md", "retries.md"), "mkdocs build", "pytest -q docs")
_APP = Project("mobile-app", ("lib/settings.ts", "lib/cache.ts"), "npm run bundle", "npx jest")
_EXPORT = ("Add the route", "Stream the rows", "Filter by date", "Quote fields", "Limit the rate", "Test a big export")
_CHECKOUT = ("Address form", "Shipping options", "Payment frame", "Order summary", "Error states", "Keyboard use")
_BILLING = ("Invoice model", "Tax rules", "Proration", "Credit notes", "Dunning mail", "Ledger export", "Backfill")
_NEWS = "@ORDER-EXPORT → @API-DOCS: GET /orders.csv is ready to document"

AGENTS = (
    AgentSpec(
        "order-export",
        "Export orders as CSV",
        _API,
        "feat/order-export",
        _OPUS,
        working.from_a_spec("ORDER_EXPORT.md", _EXPORT, 0, _NEWS),
    ),
    AgentSpec(
        "billing-backend",
        "Build the billing service",
        _API,
        "feat/billing",
        _OPUS,
        working.from_a_spec("billing-backend.md", _BILLING, 2),
    ),
    AgentSpec("auth-refresh", "Add refresh tokens", _API, "feat/refresh-tokens", _SONNET, asking.asks_a_question),
    AgentSpec(
        "tax-rounding", "Round tax once for each invoice", _API, "fix/tax-rounding", _SONNET, asking.proposes_an_edit
    ),
    AgentSpec("rate-limits", "Limit requests to the public API", _API, "feat/rate-limits", _OPUS, asking.plans),
    AgentSpec("code-review", "Review the open branches", _API, "main", _SONNET, working.reviews),
    AgentSpec(
        "checkout-ui",
        "Rebuild the checkout page",
        _WEB,
        "main",
        _SONNET,
        working.from_a_spec("CHECKOUT_UI.md", _CHECKOUT, 4),
    ),
    AgentSpec("design-system", "Refresh the component gallery", _WEB, "main", _HAIKU, working.leaves_a_server_running),
    AgentSpec("deps-upgrade", "Upgrade the dependencies", _WEB, "chore/deps", _SONNET, working.stops_halfway),
    AgentSpec("flaky-tests", "Fix the flaky checkout test", _WEB, "fix/flaky-checkout", _SONNET, working.loops),
    AgentSpec(
        "cart-currency", "Show prices in the buyer's currency", _WEB, "feat/currency", _SONNET, asking.ends_by_asking
    ),
    AgentSpec(
        "search-index", "Move search to the new index", _DATA, "feat/search-v2", _OPUS, working.from_its_own_list
    ),
    AgentSpec("invoice-backfill", "Backfill last year's invoices", _DATA, "main", _OPUS, working.hits_limits),
    AgentSpec("import-profiler", "Profile the nightly import", _DATA, "perf/import", _SONNET, working.crashes),
    AgentSpec(
        "infra-rollout",
        "Roll the new schema out to staging",
        _INFRA,
        "release/staging",
        _SONNET,
        asking.needs_permission,
    ),
    AgentSpec("api-docs", "Document the webhooks", _DOCS, "docs/webhooks", _HAIKU, asking.finishes),
    AgentSpec("issue-triage", "Label the new issues", _DOCS, "main", _HAIKU, working.comes_and_goes),
    AgentSpec("push-alerts", "Send push notifications", _APP, "feat/push", _SONNET, asking.offers_several),
    AgentSpec(
        "offline-mode", "Make the settings screen work offline", _APP, "feat/offline", _SONNET, working.is_slow_to_start
    ),
)
