"""Traffic that was saved elsewhere: reading it, and sending it to two builds."""
