"""What can happen in a community, and the rules by which it adds up to one state. See docs/events.md."""
