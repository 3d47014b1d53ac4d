"""What the demo's agents do, by repository. Together they are a day's work at a made-up online shop."""
