"""Events, simulation, the event-aware loss and apprenticeship."""
