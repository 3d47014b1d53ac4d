"""The agents in `data-pipeline`, the shop's imports and search index in Rust."""

from panewatch.demo.job import DEMO_OPENS, Job, Script


def search_index(job: Job) -> Script:
    """It keeps a task list of its own, and retries a busy API."""
    job.prompt("Move product search to the products-v2 index, with no downtime. Synonyms have to keep working.")
    yield from job.search("products-v1")
    yield from job.read("src/search/mapping.rs", "src/search/query.rs", "src/search/writer.rs", tokens=8000)
    yield from job.read("config/synonyms.txt", "tests/relevance.rs", tokens=9000)
    job.agent.tasks("Map the fields", "Write to both indexes", "Copy old products", "Compare results", "Switch reads")
    yield from job.edit(
        "src/search/mapping.rs",
        """
        -    ("title", Field::text()),
        +    ("title", Field::text().analyzer("folded").search_analyzer("synonyms")),
        +    ("sku", Field::keyword().normalizer("lowercase")),
        """,
    )
    job.agent.finish_task()
    yield DEMO_OPENS
    for attempt in (1, 2):
        job.agent.retry(attempt, 3)
        yield 3
    yield from job.edit(
        "src/search/writer.rs",
        """
        -    client.bulk(V1, &batch).await?;
        +    try_join!(client.bulk(V1, &batch), client.bulk(V2, &batch))?;
        """,
    )
    yield from job.run("cargo build", "Finished `dev` profile in 5.21s", 5)
    job.agent.finish_task()
    yield from job.write(
        "src/bin/reindex.rs",
        """
        #[tokio::main]
        async fn main() -> anyhow::Result<()> {
            let mut pages = client()?.scroll(V1, 2_000);
            while let Some(batch) = pages.try_next().await? {
                // Create only: a product that the live writer has sent is newer.
                client()?.bulk_create(V2, &batch).await?;
            }
            Ok(())
        }
        """,
    )
    yield from job.run("cargo run --release --bin reindex", "copied 184,302 products", 9)
    job.agent.finish_task()
    yield from job.think()
    yield from job.run("cargo test --test relevance", "'t shirt': 0 hits in v2, 412 in v1", 8, fails=True)
    job.say("Synonyms of several words need the graph filter.")
    yield from job.think()
    yield from job.read("src/search/analysis.rs")
    yield from job.edit("src/search/analysis.rs", '-    filter("synonym")\n+    filter("synonym_graph")')
    yield from job.run("cargo test --test relevance", "test result: ok. 200 passed", 8)
    job.agent.finish_task()
    yield from job.think()
    yield from job.edit("src/search/query.rs", "-const READ_INDEX: &str = V1;\n+const READ_INDEX: &str = V2;")
    yield from job.think()
    yield from job.run("cargo test", "test result: ok. 318 passed", 9)
    job.agent.finish_task()
    yield from job.commit("Read product search from products-v2")
    job.answer("The move is complete. Both indexes still get every write, so going back is a change of one line.")
    yield 40


def import_profiler(job: Job) -> Script:
    """Its client is killed."""
    job.prompt("The nightly supplier import went from 12 minutes to 50 this month. Profile it.")
    yield from job.run("git log --oneline --since=5.weeks -- src/import", "4c1e9b2 Deduplicate supplier rows", 1)
    yield from job.read("src/import/load.rs", "src/import/dedupe.rs", "Cargo.toml")
    yield from job.run("cargo flamegraph --bin import -- fixtures/small.csv", "writing flamegraph to flamegraph.svg")
    yield DEMO_OPENS
    yield from job.think()
    job.say("The small fixture hides it. I'll load the full 9 GB feed.")
    job.agent.call("Bash", "heaptrack target/release/import feeds/suppliers-full.csv")
    yield 11
    job.agent.crash()
    yield 100
