"""The agent in `infra`, the shop's Terraform and its deploy scripts."""

from panewatch.demo.job import DEMO_OPENS, Job, Script


def infra_rollout(job: Job) -> Script:
    """It asks permission for two commands, and writes to the person."""
    job.prompt("Roll the new schema out to staging. The data there can go; it is all seeded.")
    yield from job.read("Makefile", "envs/staging/database.tf", "docs/staging.md")
    yield from job.run("make db-status ENV=staging", "current: 0084 (modified by hand)\nhead: 0087")
    yield from job.think()
    job.say("Somebody changed staging by hand after 0084, so the migrations will not apply. A reset is cleanest.")
    yield DEMO_OPENS
    yield from job.run("make db-reset ENV=staging", "current: 0087", 4, ask="Drop and recreate the staging database")
    yield from job.run("make smoke ENV=staging", "12 checks passed", 5)
    job.answer("""
        Staging is on migration 0087 with fresh seed data, and its 12 smoke checks pass.

        @INFRA-ROLLOUT → @ADMIN [DEPLOY]↑: staging is ready for a look
    """)
    yield 20
    job.prompt("Good. Now give its database the same Postgres version as production.")
    yield from job.edit("envs/staging/database.tf", '-  engine_version = "16.4"\n+  engine_version = "16.9"')
    yield from job.run("terraform plan -out staging.plan", "Plan: 0 to add, 1 to change, 0 to destroy.")
    applied = "Apply complete! Resources: 0 added, 1 changed, 0 destroyed."
    yield from job.run("terraform apply staging.plan", applied, 9, ask="Upgrade staging's Postgres, which restarts it")
    yield from job.commit("Run Postgres 16.9 on staging")
    job.answer("Done. Staging runs Postgres 16.9, like production.")
    yield 60
