"""The collectors, which read tmux, processes and files, and make observations. They decide no state."""
