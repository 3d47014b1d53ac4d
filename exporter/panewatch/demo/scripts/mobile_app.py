"""The agents in `mobile-app`, the shop's React Native app."""

from panewatch.demo.job import DEMO_OPENS, WAIT_FOR_PERSON, Job, Script, question


def push_alerts(job: Job) -> Script:
    """It offers a choice of several options."""
    events = question(
        "Events",
        "Which events should send a push notification?",
        {
            "Order shipped": "With the tracking link",
            "Payment failed": "So that the card can be changed in time",
            "Back in stock": "For items on the wish list",
            "Price drop": "At most one a day",
        },
        takes_several=True,
    )
    job.prompt("Add push notifications. Don't ask for the permission at first launch; wait for the first order.")
    yield from job.read("app.json", "src/App.tsx", "src/screens/OrderPlaced.tsx", "src/api/events.ts")
    yield from job.run("npx expo install expo-notifications", "added 4 packages in 6s")
    yield from job.edit(
        "src/screens/OrderPlaced.tsx",
        """
           const { order } = useRoute().params;
        +  useEffect(() => void registerForPush(), []);
        """,
    )
    job.say("Devices now register after an order. The API has four events that could be worth a notification.")
    yield DEMO_OPENS
    yield from job.ask(events)
    chosen = job.agent.answers[events.text]
    topics = [each.lower().replace(" ", "_") for each in chosen.split(", ")]
    yield from job.write("src/push/topics.ts", f"export const TOPICS = {topics} as const;")
    yield from job.run("npx jest push", "Tests: 9 passed, 9 total")
    yield from job.commit("Send push notifications")
    job.agent.answer(f"Push notifications are done, and each can be turned off in Settings: {chosen}.")
    yield 120


def offline_mode(job: Job) -> Script:
    """It is slow to start, and then asks whether its folder is trusted."""
    job.agent.opening(["Installing an update, please wait"])
    yield DEMO_OPENS
    yield 50
    job.agent.trust()
    yield WAIT_FOR_PERSON
    job.agent.ready()
    job.prompt("The settings screen spins for ever in flight mode. Make it work offline.")
    yield from job.read("src/screens/Settings.tsx", "src/api/queryClient.ts", "src/storage.ts")
    yield from job.edit(
        "src/screens/Settings.tsx",
        """
        -  const { data } = useQuery({ queryKey: ["settings"], queryFn: getSettings });
        +  const { data } = useQuery({ queryKey: ["settings"], queryFn: getSettings, persister });
        """,
    )
    yield from job.run("npx jest Settings", "Tests: 14 passed, 14 total")
    yield from job.commit("Keep the settings on the device")
    job.answer("Fixed. The screen opens from the copy on the device, and refreshes once there is a connection.")
    yield 120
    job.agent.quit()
    yield 10
