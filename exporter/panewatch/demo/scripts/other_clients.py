"""The tasks of the agents of Copilot CLI, OpenCode and Pi."""

from panewatch.demo.job import unindented
from panewatch.demo.looping_agent import Call, Task

_SITEMAP = """
    import { listProducts } from "@/lib/catalog";

    export default async function sitemap() {
      const products = await listProducts({ published: true });
      return products.map((product) => ({
        url: `https://shop.example/products/${product.slug}`,
        lastModified: product.updatedAt,
      }));
    }
"""
_COUPON_TESTS = """
    def test_a_coupon_holds_until_midnight_in_the_shops_time_zone(coupon):
        assert coupon(last_day="2026-03-31").is_valid(at("2026-03-31 23:59", "Europe/Berlin"))

    def test_a_coupon_never_makes_a_total_negative(coupon):
        assert coupon(cents_off=1000).apply(total_cents=799) == 0
"""
_BACKUP_ALARM = """
    resource "aws_cloudwatch_metric_alarm" "backup_missed" {
      alarm_name          = "nightly-backup-missed"
      namespace           = "AWS/Backup"
      metric_name         = "NumberOfBackupJobsCompleted"
      statistic           = "Sum"
      period              = 86400
      evaluation_periods  = 1
      comparison_operator = "LessThanThreshold"
      threshold           = 1
      treat_missing_data  = "breaching"
      alarm_actions       = [aws_sns_topic.on_call.arn]
    }
"""

SITEMAP = Task(
    "copilot",
    "Search engines miss our newer products. Generate a sitemap from the catalogue.",
    (
        Call("read", "src/lib/catalog.ts", "export async function listProducts(filter: ProductFilter) {"),
        Call("write", "src/app/sitemap.ts", unindented(_SITEMAP)),
        Call("run", "npm test -- src/app", "Test Files  9 passed (9)\n     Tests  64 passed (64)"),
    ),
    "Done. /sitemap.xml lists every published product with the date of its last change, and all 64 tests pass.",
)
COUPON_TESTS = Task(
    "opencode",
    "Coupons have no tests. Cover their expiry, and a discount that is larger than the order.",
    (
        Call("read", "shop/coupons.py", "class Coupon:"),
        Call("write", "tests/test_coupons.py", unindented(_COUPON_TESTS)),
        Call("run", "pytest -q tests/test_coupons.py", "2 passed in 0.41s"),
    ),
    "Done. tests/test_coupons.py covers expiry at midnight and a discount above the total. Both tests pass.",
)
BACKUP_ALARM = Task(
    "pi",
    "Nobody noticed that Tuesday's backup never ran. Add an alarm for that, but do not apply it.",
    (
        Call("read", "envs/production/backup.tf", 'resource "aws_backup_plan" "nightly" {\n  name = "nightly"'),
        Call("write", "envs/production/backup_alarm.tf", unindented(_BACKUP_ALARM)),
        Call("run", "terraform -chdir=envs/production plan", "Plan: 1 to add, 0 to change, 0 to destroy."),
    ),
    "Done. The new alarm pages whoever is on call after a day with no finished backup. The plan adds only that alarm.",
)
