from tests.benchmarks.sweep._runner import main

main()
