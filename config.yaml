# What to run. Paths are relative to this file's directory.

# A CHiME, Kaldi, lhotse or LibriMix directory, or a CSV manifest. With none, the demo.
corpus: null
# devel, test or both. With none, devel if the corpus has it.
splits: []
# Only these speakers, like [1, 2]. With none, all.
speakers: []
# Any of noisy, beamformer, wiener, stsa, lsa, mdp, pretrained, spatial, neural and your plug-ins'. With none,
# all that need no extra, and speaker files that serve every command.
methods: []
# Python files that declare methods or metrics of your own.
plugins: []
# Methods also get this much audio on each side of a segment.
context_seconds: 0.0
# Add the variant 'paper': Mowlaee and Saeidi's system without our departures.
paper: false
# Other systems to score, as {name: directory}. A directory holds <condition>/<utterance>.wav.
systems: null
# Named overrides of the settings below, like {gentle: {mdp.gain_floor_db: -10}}.
variants: null
# Run every combination, like {mdp.gain_floor_db: [-30, -20, -10], gmm.components: [64, 512]}.
sweep: null
# Keep a sweep's audio and intermediates, and not just its scores.
sweep_audio: false
# Any of pesq, wer and keywords, which need extras. Plug-ins' are always on.
metrics: []
# Also measure CHiME's keyword accuracy. Needs the asr extra.
keywords: false
# GPUs that the training of neural's network requests from a cluster.
gpus: 0
# Keep this run as results/named/<name>, safe from 'onevoice prune'.
name: null
# Named runs to show beside this one.
compare: []

# The clean speech that a speaker's models are trained on. An energy VAD removes the pauses.
enrolment:
  # Of more speech than this, an evenly spaced subset is used.
  max_minutes: 40.0

# Channel alignment by GCC-PHAT (section 3.1).
align:
  # Search for the TDOA near the speaker's enrolled one, or everywhere. The paper's search is unrestricted,
  # which at low SNR often finds the noise instead.
  search: enrolled
  # The search radius around the enrolled TDOA.
  radius_samples: 1.0

# Spectral analysis for the paper's stages (section 4.1).
stft:
  # Window length.
  window_ms: 32.0
  # Frame shift (hop), at most half the window.
  shift_ms: 8.0
  # Window shape; the paper names none.
  window: root-hann

# The coherence-based Wiener postfilter (equation 3).
wiener:
  # Recursive averaging of the auto and cross spectra.
  smoothing: 0.9

# Rangachari and Loizou's noise tracker (section 3.2).
noise:
  # eta: smoothing of the noisy power.
  power_smoothing: 0.7
  # gamma: how slowly the tracked minimum rises.
  minimum_smoothing: 0.998
  # beta: the look-ahead factor of the minimum tracking.
  look_ahead: 0.8
  # alpha_p: smoothing of the speech presence probability.
  presence_smoothing: 0.2
  # alpha_d: smoothing of the noise where speech is absent.
  noise_smoothing: 0.95
  # delta up to split_hz: power over minimum that counts as speech.
  threshold_low: 2.0
  # delta above split_hz.
  threshold_high: 5.0
  # The frequency at which delta changes.
  split_hz: 3000.0
  # Frames averaged for the initial estimate.
  start_frames: 5
  # What the estimate follows: |Y|^2 as in their paper, or the smoothed power as in their code.
  update_from: periodogram

# MMSE-STSA, a baseline of Table 1.
stsa:
  # Weight of the previous frame in the a priori SNR.
  decision_weight: 0.98
  # Minimum a priori SNR.
  prior_snr_floor_db: -25.0
  # Maximum a posteriori SNR, as a ratio.
  posterior_snr_cap: 40.0
  # Maximum gain.
  max_gain: 1.0

# MMSE-LSA (equations 4 and 5), which also feeds the model-driven postfilter.
lsa:
  # Weight of the previous frame in the a priori SNR.
  decision_weight: 0.98
  # Minimum a priori SNR.
  prior_snr_floor_db: -25.0
  # Maximum a posteriori SNR, as a ratio.
  posterior_snr_cap: 40.0
  # Maximum gain.
  max_gain: 1.0

# Each speaker's Gaussian mixture model of spectral amplitudes (section 4.1).
gmm:
  # M, the model's order.
  components: 512
  # EM iterations.
  iterations: 10
  # With fewer frames per component, there are fewer components.
  frames_per_component: 40
  # Minimum variance, as a fraction of each bin's overall one.
  variance_floor: 0.0001
  # Components that EM scores for each frame. Set it to M for plain EM.
  shortlist: 16
  # Seed of the k-means initialization.
  seed: 0

# The model-driven postfilter (equations 6 to 11).
mdp:
  # G_min, the gain of bins without the speaker.
  gain_floor_db: -25.0
  # The paper defines D_nst twice: as a residual in time (equation 9), and per bin (under equation 10).
  nonstationary_noise: time
  # Minimum variance in equation 8, as a fraction of the speech's mean over bins. Without it, noise in the
  # low-energy upper bins selects the component.
  variance_floor: 0.1
  # Apply G_min to the bins that equation 6 marks as inactive.
  mask_inactive: true
  # Scale the model to each recording. Otherwise speech must be at -35 dBFS.
  match_level: true

# The network of `pretrained`, which is also the mask estimator of `spatial`.
pretrained:
  # A file from 'onevoice train --method pretrained'. With none, the shipped one.
  network: null

# The speaker model of `spatial`.
voice:
  # Spectra in the speaker's NMF basis. Little speech gives fewer.
  atoms: 64
  # The maximum number of enrolled source positions.
  seats: 3

# The local Gaussian model of `spatial`, whose noise sources are estimated from the recording.
spatial:
  # Updates of each segment's model. More cost time and gain little.
  iterations: 20
  # The maximum length of a segment with one noise model.
  scene_seconds: 6.0

# The training of `neural`'s network.
network:
  # Training batches. Time grows in proportion.
  steps: 5000
  # Seeds the initial weights and every training example.
  seed: 0

# The recogniser of the metric `wer`.
wer:
  # A Whisper model's id on the Hugging Face hub, or its directory.
  model: openai/whisper-small
  # The language of the speech, as a code or a name.
  language: en

# What the tables for reading and the figures show. The CSV files always hold everything.
report:
  # The columns of tables/results.tex, in order. With none, all.
  metrics: []
  # The rows and curves, in order. With none, all.
  methods: []
  # Display names of methods and metrics, like {spatial: Ours}.
  names: null

# Pass-phrase verification. Apart from `system` and `seed`, these shape the paper's three systems only.
verifier:
  # Where narrow-band noise is 3 dB down.
  cutoff_hz: 800.0
  # The SNR of the noisiest training condition.
  lowest_snr_db: 4.0
  # The highest SNR with added noise.
  highest_snr_db: 20.0
  # The step between training conditions.
  snr_step_db: 2.0
  # States in the model of one speaker's phrase.
  states: 8
  # Gaussians in each of those states, for each condition.
  gaussians: 2
  # States for what precedes and follows a phrase, shared by all.
  background_states: 3
  # Gaussians in each of those, for each condition.
  background_gaussians: 16
  # The minimum variance, as a fraction of that of all frames.
  variance_floor: 0.3
  # Seeds the training noise.
  seed: 0

# The speaker verification experiment. It runs if both lists are named, or are in the corpus directory.
verification:
  # A CSV list of speaker, phrase and path; in a corpus directory, enrol.csv.
  enrolment: null
  # The same with label and condition; in a corpus directory, trials.csv.
  trials: null
  # The systems to compare.
  systems: [bsln-cln, bsln-mul, uc, fusion]
  # Each is used with bsln-mul and with uc.
  training_noises: [narrow, wide, mixed]
  # The prior of a target trial in the detection cost.
  target_prior: 0.01
