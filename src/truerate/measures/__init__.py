"""What is counted, and what the counts mean. `registry` lists the measures that users can ask
for."""
