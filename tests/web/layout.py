"""Scripts that list the elements which would not do on a phone."""

# A link in a sentence is exempt, and an agent's name has its whole block as its target.
SMALL_TARGETS = """() => [...document.querySelectorAll("button, a.button, select, textarea, summary, label, #filter")]
    .filter((each) => each.checkVisibility())
    .filter((each) => Math.min(each.offsetWidth, each.offsetHeight) < 44)
    .map((each) => each.outerHTML)"""
OVERFLOWING = """() => [...document.querySelectorAll("#app *")]
    .filter((each) => !each.closest(".chips, .screen") && each.getBoundingClientRect().right > innerWidth)
    .map((each) => each.outerHTML.slice(0, 80))"""
