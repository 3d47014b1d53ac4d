import json
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from panewatch.text.prose import asks, claims_completion

RECORDINGS = Path(__file__).parents[1] / "recordings/claude"


def listed(text):
    return [each.strip().replace("⏎", "\n") for line in text.strip().splitlines() for each in line.split(" ¦ ")]


SUMMARY = """The order export is complete. Here's what changed:

## Changes

- **`export.py`**: streams rows, so a large export no longer runs out of memory. Previously the job
  was not finished when the request timed out.
- **`api.py`**: returns 202 while an export is still running, and 409 if it is not complete.
- The remaining callers now use `export_orders()`.

| Check | Result |
|---|---|
| Unit tests | ✅ 42 passed, 0 failed |

```
TODO: not done
```

I couldn't run the browser tests here, because there is no display.

## Next steps

1. Set `EXPORT_BUCKET` in production.
2. Run the migration.

Let me know if you want a different format, and I'll change it."""
PROGRESS_REPORT = """The schema migration is complete.

**Done**
- Added the table
- Backfilled it

**Remaining**
- Switch the readers
- Drop the old column"""

CLAIMS = [
    SUMMARY,
    *listed("""
    Task complete ¦ ✅ Task complete ¦ ⏺ Task completed successfully! ¦ All done ¦ All done! 🎉 ¦ Done. ¦ Done
    **Done.** ¦ ✅ Implemented and tested ¦ Finished. ¦ Fixed. ¦ All set. ¦ That's done. ¦ I'm done. ¦ TASK COMPLETE
    Status: complete ¦ Done — the button now saves the form. ¦ Done! Now your keys are in snake case.
    Done: the flag is gone. ¦ • All done. ¦ All tasks are complete. ¦ All 7 tasks have been completed.
    All three phases are done. ¦ 5/5 tasks complete. ¦ All 12 tasks in `TASKS.md` are now done.
    Everything you asked for is done. ¦ Everything is implemented and tested. ¦ Implementation complete.
    ## ✅ Implementation Complete⏎⏎- Added paging ¦ # Refactoring complete! ¦ Work complete.
    The refactor is finished. ¦ The migration to Postgres is now complete. ¦ Dark mode is done. ¦ The bug is fixed.
    The search feature is complete. ¦ The `export` command is now fully implemented.
    The price list page is finished. ¦ Perfect! I've successfully implemented the login flow.
    I have completed the task. ¦ I've finished the refactor. ¦ I've implemented all the requested changes.
    Successfully migrated the project to Vite. ¦ Completed all five items.
    I have successfully completed the task you asked for. ¦ I've finished implementing the parser as you described.
    All requested changes have been made. ¦ All review comments addressed. ¦ That completes the migration.
    The tests pass and the task is complete. ¦ I fixed the last test, so the work is done. ¦ Tests pass; all done.
    I renamed the module.⏎⏎Task complete. ¦ Summary⏎Task complete ¦ The PR is ready for review.
    Nothing left to do. ¦ Implemented the cache. All 42 tests pass. ¦ ✅ Fixed the race in the scheduler.
    The export is built and working. ¦ All done. Want me to commit it? ¦ Done. If you want, I'll add docs too.
    Done, and no tests are failing. ¦ All done. There are no tasks remaining. ¦ Task complete. 0 items remaining.
    Done. Two tests were still failing before. ¦ Let me sum up.⏎⏎All tasks are complete.
    Done. The old rows are left alone. ¦ All done, let me know if you need more.
    Done. The script exits with 1 if the upload is not complete. ¦ Done. It took 3 tries, which is not ideal.
    Done. I left the 2 remaining callers alone, as you asked. ¦ The work is complete — no errors remain.
    All done. Here's a summary:⏎- [x] Parser⏎- [x] Docs ¦ Task finished. ¦ Done in `a1b2c3`.
    Done (3 files changed). ¦ All tasks are complete. Let me summarize what changed:
    The feature is complete and all tests pass.
    Both changes are done and pushed. ¦ Everything's done — 14 tests pass and the lint is clean.
    That's everything. The feature is finished. ¦ The task has been completed successfully.
    ✅ All tests passing. Implementation is complete. ¦ I've completed all of the tasks in the plan.
    All set! The server now reloads on change. ¦ 🎉 **Project complete!** All 24 tasks done. ¦ Job done.
    Work is finished; the branch is pushed. ¦ All four items are implemented, tested, and committed.
    The fix is implemented and verified against the staging database.
    I have now implemented everything in the spec. ¦ Implemented, tested and documented. ¦ Implemented and verified.
    ✅ Done ¦ ✓ Complete ¦ Complete. ¦ Completed successfully. ¦ Task is now complete ✅
    The migration is 100% complete. ¦ All acceptance criteria are met. The story is done.
    Refactoring completed successfully with no regressions. ¦ This task is finished. ¦ I'm finished with the task.
    I'm all done. ¦ We're all set. ¦ I am done with all the changes.
    The checkout flow has been fully implemented with validation and tests.
    The authentication system has been successfully implemented. ¦ All the tasks on the list have been finished.
    Every task is done. ¦ Both tasks are complete. ¦ The last task is done, so the list is complete.
    All checklist items are ticked and the work is complete.
    Done.⏎⏎The retry loop now backs off. Note that `foo` is not implemented on Windows, so it is skipped there.
    ## Summary⏎⏎I implemented the feature.⏎⏎**Status:** ✅ Complete ¦ Task complete: added the discount helper.
    The work's done. ¦ Finished! Everything is in `out/`.
    The feature has been implemented and all tests are passing. ¦ Success! The migration completed without errors.
    Done. Next, you can run `make deploy`. ¦ All done. I'll stop here. ¦ Task complete. Nothing else remains.
    The files have been successfully migrated. ¦ The criteria:⏎- It is fast⏎⏎All done.
    """),
]
NO_CLAIMS = [
    "",
    PROGRESS_REPORT,
    *listed("""
    The task is not complete. ¦ Not done yet. ¦ I'm not finished. ¦ It isn't done. ¦ Task incomplete.
    Nothing is done. ¦ ✅ Lint passes, but the migration is not complete yet. ¦ I haven't completed the task.
    The work is far from done. ¦ I can't say the task is complete. ¦ I don't think the work is done.
    None of the tasks are complete. ¦ ❌ Task complete ¦ It would be wrong to say: all done.
    Not all tasks are complete. ¦ I doubt the migration is complete. ¦ The log says "Task complete".
    It prints `All done` at the end. ¦ > Task complete ¦ ```⏎✅ Task complete⏎``` ¦ The script prints:⏎⏎Task complete
    The banner reads ‘All done’. ¦ “Done. All done.” is its last line. ¦ ~~Done.~~
    The README claims the migration is complete. ¦ According to the ticket, the migration is complete.
    You said the work is done. ¦ The worker logs Task complete and exits. ¦ It ends like so:⏎⏎    Task complete
    Is the task complete? ¦ All done? ¦ Are we done here? ¦ Done, or should I go on?
    Step 1 is complete. ¦ Phase 2 complete. ¦ Task 3 is done. ¦ The first task is done. ¦ 3 of 5 tasks are complete.
    Done with the first file. ¦ Done reading. ¦ Almost done. ¦ Mostly complete. ¦ The work is 80% complete.
    Half done. ¦ Two tasks are done. ¦ I've completed step 2. ¦ I've finished reading the code.
    The backend part is done. ¦ Done, except for the docs. ¦ Done, but two tests fail. ¦ Done for now.
    Done. 3 tests are still failing. ¦ The parser is done. I still need to write the docs.
    The parser is done. Two tasks remain. ¦ T004 is complete. ¦ The parser is done; the printer is not.
    The API is done, the UI isn't. ¦ The API is done. The UI is next. ¦ The model is done. Next I'll write the view.
    The model is done. Now let me write the view. ¦ Done. Moving on. ¦ Setup complete. Starting the migration.
    The schema is done. Shall I continue with phase 2? ¦ Done. Now the tests.
    Implementation complete, now validating it. ¦ Implementation complete.⏎⏎Remains:⏎- Provision the database
    Done:⏎- Parser⏎- Lexer ¦ ## Completed⏎- Parser ¦ - Schema: done⏎- API: done
    - The parser is done⏎- The lexer is slow ¦ Task complete.⏎- [x] Parser⏎- [ ] Printer
    | Parser | Done |⏎| Lexer | Pending | ¦ Completed: 3⏎Open: 2 ¦ I'll tell you when the task is complete.
    Once the tests pass, the task is complete. ¦ I will finish the task. ¦ When that lands, the work is done.
    After this change, I'll be done. ¦ The task should be complete. ¦ To be done.
    Run the tests, and the task is complete. ¦ Let me check that everything is done. ¦ Complete the form to go on.
    The task is complete when the tests pass. ¦ I need to get this done. ¦ Marking the task complete.
    The build finished. ¦ Download complete. ¦ The search is complete. ¦ The plan is complete. ¦ Well done!
    The function is implemented in cart.py. ¦ Validation is done by the gateway. ¦ The width is fixed.
    Autocomplete is on. ¦ Fixed-width fields are padded. ¦ Here is the complete list.
    Finished jobs are purged nightly. ¦ Completed orders ship. ¦ It works now. ¦ Built it.
    I added a discount helper. ¦ All tests pass. ¦ ✅ Lint passes. ¦ I have the picture.
    The cart has three parts. It reads the file. It sums it. The promise is resolved, and the caller goes on.
    I was unable to complete the task. ¦ The task could not be completed. ¦ Task failed. ¦ Task not complete.
    Work in progress. ¦ I have not finished the migration. ¦ This is not a complete fix.
    I'm done investigating; the cause is the cache.
    Analysis done. Here is my plan.⏎1. Add the table⏎2. Backfill it⏎⏎Shall I proceed? ¦ The tests are done running.
    The previous task was completed by another agent. ¦ To mark the task complete, run the script.
    Say "all done" when you finish. ¦ Almost there: the task is nearly complete.
    Task complete is what the banner shows. ¦ The job prints Task complete on success.
    I thought the task was complete, but it isn't. ¦ Earlier I said the task is complete. That was wrong.
    Task complete? Not yet. ¦ Done with the models, now the views. ¦ Half of the tasks are done.
    One of the three fixes is done. ¦ 4/7 tasks complete. ¦ Tasks 1-3 are complete. ¦ Tasks 1 and 2 are done.
    The subagent reports that the work is complete. ¦ All done except the docs. ¦ All but one task is complete.
    I'll report back once everything is done. ¦ It should be done in a minute.
    The deploy is done automatically on merge. ¦ Nothing has been implemented. ¦ Done is better than perfect.
    Let me know when you're done. ¦ Waiting for the build to complete.
    The API is done. Still waiting on the review agent.
    The backend is complete. The frontend has not been started.
    The backend is complete. I haven't touched the frontend yet.
    The backend is complete. The frontend still needs work. ¦ The implementation is complete, but untested.
    Implementation complete. Tests fail with an import error. ¦ Task complete.⏎⏎Actually, wait: the tests are red.
    A task is complete if its box is ticked. ¦ Status: not complete ¦ Status: incomplete ¦ Done so far: the parser.
    ✅ Step 1 done⏎⏳ Step 2 ¦ ✅ Models implemented⏎❌ Views missing
    Definition of done:⏎- All tasks are complete⏎- Tests pass ¦ Goal: all tasks complete.
    Expected output:⏎⏎All done! ¦ The hook fires on "Task complete" and 'All done'.
    My plan:⏎1. Fix the parser⏎2. Run tests⏎3. Done ¦ Complete: false
    """),
]
QUESTIONS = listed("""
    Which currency should I use? ¦ I found two configs. **Which one is live?** ¦ Shall I go on? 🙂 ¦ 続けますか？
    Do you want `a` or `b`? ¦ Proceed? (y/n) ¦ Should I call it "cart"? ¦ (Or is that too much?)
    All done. Commit it? ¦ Which do you prefer?⏎⏎1. Postgres⏎2. SQLite ¦ Should I delete it? It has no callers.
    Use v2, i.e. the new API? ¦ Two questions:⏎1. Is it public?⏎2. Who owns it? ¦ Want me to push? Let me know.
    Have you seen https://a.example/b?
    How should I handle refunds?⏎- **Skip** them. That is quick.⏎- **Net** them. That is exact.⏎⏎I'd net them.
    """)
NO_QUESTIONS = [
    "",
    SUMMARY,
    *listed("""
    Use one table per tenant. ¦ Why? Because it is cached. ¦ The dialog asks "Do you want to proceed?" ¦ Use `a?`
    It looks like this:⏎⏎```⏎Do you want to proceed?⏎``` ¦ > Should I go on? ¦ See https://a.example/b?c=1
    ## What changed?⏎- The parser ¦ Let me know if you need more. ¦ You asked: should I cache it? No.
    Should I cache it? I measured both. The cache wins. I added it. It is on by default.
    """),
]


def as_rows(answer, width):
    """Roughly as a client draws it: wrapped, and indented under a bullet."""
    return "\n".join(
        textwrap.fill(line, width, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)
        for line in answer.splitlines()
    )


CASES = [
    pytest.param(judge, answer, verdict, id=f"{judge.__name__}-{verdict}-{answer[:70]}")
    for judge, verdict, answers in (
        (claims_completion, True, CLAIMS),
        (claims_completion, False, NO_CLAIMS),
        (asks, True, QUESTIONS),
        (asks, False, NO_QUESTIONS),
    )
    for answer in answers
]


@pytest.mark.parametrize(("judge", "answer", "verdict"), CASES)
def test_answers_as_written_and_as_wrapped(judge, answer, verdict):
    assert judge(answer) is verdict
    assert [width for width in range(32, 100, 7) if judge(as_rows(answer, width)) is not verdict] == []


def test_the_last_answers_of_the_recordings():
    verdicts = []
    for transcript in RECORDINGS.glob("*/*/transcript.jsonl"):
        case = json.loads((transcript.parent / "case.json").read_text())
        records = [json.loads(line) for line in transcript.read_text().splitlines() if '"assistant"' in line]
        blocks = [block for each in records if each["type"] == "assistant" for block in each["message"]["content"]]
        if case["state"] in ("complete", "idle") and blocks and blocks[-1]["type"] == "text":
            verdicts.append(claims_completion(blocks[-1]["text"]))
            assert verdicts[-1] == (case["state"] == "complete"), transcript
    assert set(verdicts) == {True, False}


PIECES = [*"\n .?:\"'`*_-#>|(✅", "```", "done", "Task complete", "not ", "\n\n", "1. ", "the ", " is "]
NOISE = st.lists(st.sampled_from(PIECES) | st.text(max_size=2)).map("".join)


@given(NOISE)
def test_any_text_has_an_answer(text):
    assert {claims_completion(text), asks(text)} <= {True, False}


@given(NOISE | st.sampled_from(CLAIMS + QUESTIONS))
def test_nothing_in_a_code_block_is_said(text):
    answer = f"See:\n\n~~~~~~\n{text.replace('~', '')}\n~~~~~~"
    assert not claims_completion(answer)
    assert not asks(answer)


@pytest.mark.parametrize(
    "unit", [*" _*“‘(a1", "a ", "all ", "a\n", "' ", "http://", "~~a", "- ", "a; ", "the task is "]
)
def test_hostile_text_takes_linear_time(unit):
    text = unit * (200_000 // len(unit))
    assert not claims_completion(text)
    assert not asks(text)
    assert claims_completion("Task complete.\n\n" + text)
