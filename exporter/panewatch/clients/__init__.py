"""One package for each agent client: its screen, its log and its keyboard."""
