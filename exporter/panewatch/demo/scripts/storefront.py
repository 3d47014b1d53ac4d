"""The agents in `storefront`, the shop's React site."""

from panewatch.demo.job import DEMO_OPENS, WAIT_FOR_PERSON, Job, Script

# Two agents in one checkout change this file.
_BUTTON = "src/components/Button.tsx"


def checkout_ui(job: Job) -> Script:
    """It works through a task spec."""
    job.prompt("Rebuild checkout as one page. The tasks are in CHECKOUT_UI.md; keep the analytics events as they are.")
    tasks = ("Address form", "Shipping options", "Pay button", "Order summary", "Error states", "Keyboard use")
    yield from job.follow_spec("CHECKOUT_UI.md", "One-page checkout", *tasks)
    yield from job.read("src/checkout/Checkout.tsx", "src/checkout/Pay.tsx", "src/api.ts", "src/analytics.ts", _BUTTON)
    yield from job.write(
        "src/checkout/AddressForm.tsx",
        """
        export function AddressForm({ form }: Props) {
          return (
            <Fieldset legend="Delivery address">
              <Field {...form.register("street")} autoComplete="shipping street-address" />
              <Field {...form.register("postcode")} autoComplete="shipping postal-code" />
            </Fieldset>
          );
        }
        """,
    )
    job.tick_spec()
    yield from job.edit(
        "src/checkout/Checkout.tsx",
        """
        -      {step === "shipping" && <ShippingStep onNext={next} />}
        +      <AddressForm form={form} />
        +      <ShippingOptions postcode={form.watch("postcode")} />
        """,
    )
    job.tick_spec()
    yield from job.edit(
        _BUTTON,
        """
        -export function Button({ children, ...rest }: Props) {
        +export function Button({ children, busy = false, ...rest }: Props) {
        """,
    )
    job.tick_spec()
    yield DEMO_OPENS
    yield from job.run("npm test -- checkout", "Tests  38 passed (38)", 7)
    yield from job.edit(
        "src/checkout/Checkout.tsx",
        """
        +      <OrderSummary cart={cart} shipping={shipping} />
               <Button type="submit" busy={paying}>Pay {total}</Button>
        """,
    )
    yield from job.run(
        "npx tsc --noEmit", "Checkout.tsx(61,33): error TS18048: 'shipping' may be undefined", fails=True
    )
    yield from job.edit(
        "src/checkout/OrderSummary.tsx",
        """
        -      <Row label="Shipping" value={format(shipping.price)} />
        +      <Row label="Shipping" value={shipping ? format(shipping.price) : "Enter your address"} />
        """,
    )
    job.tick_spec()
    yield from job.read("src/checkout/errors.ts", "src/i18n/en.json")
    yield from job.edit(
        "src/checkout/Pay.tsx",
        """
        -    } catch {
        -      navigate("/checkout/failed");
        +    } catch (error) {
        +      form.setError("card", { message: declineMessage(error) });
        """,
    )
    yield from job.think()
    yield from job.run("npm test -- checkout", "Tests  41 passed (41)", 7)
    job.tick_spec()
    yield from job.think()
    yield from job.run("npx playwright test a11y", "focus is lost after a declined card\n1 failed", 9, fails=True)
    yield from job.edit(
        "src/checkout/Pay.tsx",
        """
        -      form.setError("card", { message: declineMessage(error) });
        +      form.setError("card", { message: declineMessage(error) }, { shouldFocus: true });
        """,
    )
    yield from job.run("npx playwright test a11y", "7 passed (8.4s)", 9)
    job.tick_spec()
    yield from job.think()
    job.answer("""
        The one-page checkout is finished, and can be completed with the keyboard alone.

        I left it uncommitted, because `Button.tsx` also has changes that are not mine.
    """)
    yield 45


def design_system(job: Job) -> Script:
    """It leaves a server running."""
    job.prompt("Move the buttons to the new colour tokens, then start Storybook so that I can look.")
    yield from job.search("#1a73e8")
    yield from job.read("src/theme/tokens.css", _BUTTON, "src/components/Button.stories.tsx")
    yield from job.edit(
        _BUTTON,
        """
        -  primary: "bg-[#1a73e8] text-white hover:bg-[#1558b0]",
        +  primary: "bg-accent text-on-accent hover:bg-accent-strong",
        """,
    )
    job.agent.background("npm run storybook")
    job.agent.answer("Storybook is serving at http://localhost:6006. The buttons are under Components.")
    yield DEMO_OPENS
    yield 300
    job.agent.background_ends()
    yield from job.think()
    yield from job.run("npm test -- --update Button", "Snapshots  6 updated")
    job.answer("Storybook has stopped. I updated the six snapshots of the buttons to the new colours.")
    yield 120


def deps_upgrade(job: Job) -> Script:
    """It stops with tasks open."""
    job.prompt("Upgrade to React 19, and get the type check and the tests green.")
    job.agent.tasks("Bump React and its types", "Mend the type errors", "Run the suite", "Add a changelog entry")
    yield from job.read("package.json", "tsconfig.json")
    yield from job.run("npm install react@19 react-dom@19 @types/react@19", "changed 9 packages in 11s")
    job.agent.finish_task()
    yield from job.run("npx tsc --noEmit", "useDebounce.ts(7,17): error TS2554: Expected 1 arguments", fails=True)
    job.answer("In React 19, `useRef` needs an initial value. Next I will mend the type errors.")
    yield DEMO_OPENS
    yield 300
    job.prompt("Carry on")
    yield from job.edit(
        "src/hooks/useDebounce.ts",
        """
        -  const timer = useRef<number>();
        +  const timer = useRef<number | undefined>(undefined);
        """,
    )
    job.agent.finish_task()
    yield from job.run("npx tsc --noEmit && npm test", "Tests  286 passed (286)", 9)
    job.agent.finish_task()
    yield from job.edit("CHANGELOG.md", " ## Unreleased\n+- The storefront runs on React 19.")
    job.agent.finish_task()
    yield from job.commit("Upgrade to React 19")
    job.answer("The upgrade is done. The type check is clean, and all 286 tests pass.")
    yield 120


def flaky_tests(job: Job) -> Script:
    """It runs the same failing command again and again."""
    test, failure = "npx playwright test checkout", "TimeoutError: locator('#pay') is not visible\n1 failed"
    job.prompt("checkout.spec.ts fails about one run in five on CI. Find the cause; don't just add retries.")
    yield from job.read("e2e/checkout.spec.ts", "playwright.config.ts", "src/checkout/Pay.tsx")
    for _ in range(3):
        yield from job.run(test, failure, 4, fails=True)
    job.say("That may have been a cold start. I'll run it once more.")
    yield DEMO_OPENS
    for _ in range(18):
        yield from job.run(test, failure, 5, fails=True)
    job.say("Running it again tells me nothing new. The trace should show what the page was waiting for.")
    yield from job.read("test-results/checkout/error-context.md", "e2e/fixtures.ts")
    yield from job.edit(
        "e2e/checkout.spec.ts",
        """
        -  await page.waitForTimeout(500);
        +  await expect(page.frameLocator("#card-frame").getByLabel("Card number")).toBeEditable();
           await page.locator("#pay").click();
        """,
    )
    yield from job.run(f"{test} --repeat-each 30", "30 passed (9.8s)", 10)
    yield from job.commit("Wait for the card frame in the checkout test")
    job.answer("Fixed. The test slept for 500 ms, and the card frame sometimes takes longer. It passed 30 runs of 30.")
    yield 180


def cart_currency(job: Job) -> Script:
    """It ends its turn with a question."""
    job.prompt("Show cart prices in the buyer's currency. The rates come from GET /rates.")
    yield from job.search("formatPrice")
    yield from job.read("src/cart/Cart.tsx", "src/cart/savedCarts.ts", "src/money.ts", "src/api.ts")
    yield from job.edit(
        "src/money.ts",
        """
        -export const formatPrice = (cents: number) => `€${(cents / 100).toFixed(2)}`;
        +export const formatPrice = (cents: number, { currency, rate, locale }: Buyer) =>
        +  new Intl.NumberFormat(locale, { style: "currency", currency }).format((cents * rate) / 100);
        """,
    )
    yield from job.run("npm test -- cart", "Tests  52 passed (52)")
    job.answer("""
        The cart now converts prices at the day's rate. Saved carts still hold their old totals in euros.

        Should I convert those too, or leave them until they are next opened?
    """)
    yield DEMO_OPENS
    yield WAIT_FOR_PERSON
