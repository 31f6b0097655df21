"""Speed beside the peers, and the quality of the answers. Run: python -m benchmarks [suite ...]"""
