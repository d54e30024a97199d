# qfs compare examples/study.yaml
# 3 data sets x 3 maps x 2 widths x 6 backends x 3 repeats make 324 runs. The three machines are
# simulated from their typical figures, so it needs no account and no vendor's SDK.
grid:
  data.dataset: [iris, wine, breast_cancer]
  model.kernel.feature_map: [packed, zz, iqp]
  model.n_qubits: [2, 4]
backends:
  - {label: ideal}
  - {label: 100 shots, shots: 100}
  - {label: 1000 shots, shots: 1000}
  - {label: Heron, noise: "profile:ibm_heron", shots: 1000}
  - {label: Garnet, noise: "profile:iqm_garnet", shots: 1000}
  - {label: Forte, noise: "profile:ionq_forte", shots: 1000}
repeats: 3
