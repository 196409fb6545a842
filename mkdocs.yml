site_name: gaitbench
strict: true
use_directory_urls: false # So that the site also opens from a folder.
theme:
  name: readthedocs
  highlightjs: false # It would be fetched from elsewhere.
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - Tutorials:
      - tutorials/first-afternoon.md
      - tutorials/lab-class.md
      - tutorials/video-to-gait.md
  - How to:
      - building-the-bench.md
      - phase-panels.md
      - calibration.md
      - first-hardware.md
      - troubleshooting.md
      - daily-routine.md
      - capturing.md
      - studies.md
      - video-rate.md
      - console.md
      - python.md
      - experiments.md
      - video.md
      - gait.md
      - gait-measures.md
      - skeletons.md
      - writing-a-driver.md
      - writing-a-method.md
  - Reference:
      - profiles.md
      - drivers.md
      - stages.md
      - simulator.md
      - masks.md
      - skeleton-files.md
      - file-formats.md
      - reference.md
      - glossary.md
      - figures.md
  - Explanation:
      - method.md
      - derivation.md
      - papers.md
      - architecture.md
