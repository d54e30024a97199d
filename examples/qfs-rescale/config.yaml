# After `pip install .` in this folder: qfs run config.yaml
data: {dataset: iris}
model: {n_qubits: 2, bandwidth: 0.3}
backend:
  name: native
  noise: {depolarizing_2q: 0.05, readout: [0.02, 0.05]}
  mitigation: [readout, {type: rescale, loss: 0.05}]
