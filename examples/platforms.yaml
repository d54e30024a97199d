# qfs compare examples/platforms.yaml
# One model, one split and one preparation, on five simulators. Needs the extra `all`.
data: {dataset: breast_cancer}
model:
  type: qsvc
  n_qubits: 6
backends:
  - native
  - qiskit:aer
  - pennylane:default.qubit
  - pennylane:lightning.qubit
  - braket:local
seed: 0
