"""Stand-ins that give an unmodified script the engine's speed and its libraries' results."""
