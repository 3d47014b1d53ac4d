"""The agents and needs of other machines, which `--host` names."""
