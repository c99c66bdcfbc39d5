format_version: 1
logs:
  - name: hall
    map: map.yaml
    log: run.mcap
    reference: truth.tum
    scans: 12
    scan_topics: [/scan]
    base_frame: base_link
methods: [default]
settings:
  particles: [100, 200]
tasks: [track]
seeds: 2
