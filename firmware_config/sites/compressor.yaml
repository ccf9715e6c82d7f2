# A variable-speed compressor. Its controller publishes speed, load and a run signal over MQTT.
site: utilities
state_dir: /var/lib/judder

mqtt:
  host: broker.example.com
  tls: true
  username: utilities
  password_file: /run/credentials/judder.service/mqtt_password

sources:
  daq:
    type: nidaq
    channels: [cDAQ1Mod1/ai0, cDAQ1Mod1/ai1]
    rate_hz: 25600               # a fast machine rings higher
    sensitivity_mv_per_g: 100
    full_scale_g: 50

machines:
  compressor1:
    # Without a controller: {min: 1200, max: 3600} to search the signal,
    # or {source: daq, channel: 2} for a tacho on a third channel.
    rpm: {topic: plc/compressor1, key: speed_rpm, max_age_s: 30}
    running: {topic: plc/compressor1, key: running}
    load: {topic: plc/compressor1, key: load_pct}
    load_step: 25                # each speed and each quarter of the load has its own baseline
    learn_s: 86400               # shared by all the speeds and loads met in that time
    points:
      motor:
        source: daq
        channel: 0
        geometry: {rollers: 9, roller_mm: 7.94, pitch_mm: 39.04}
      airend: {source: daq, channel: 1}   # bearing unknown: its fault reads `bearing`
    limits:
      zones: [4.5, 7.1, 11.0]    # A/B, B/C and C/D in mm/s; take them from the compressor's maker
    gate:
      settle_s: 10               # the drive ramps slowly
