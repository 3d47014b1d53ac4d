"""Whether an alert would get through, and the alerts that say when it would not."""
