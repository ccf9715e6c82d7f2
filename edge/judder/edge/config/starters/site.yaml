# judder's site config. Try it with `judder check`, and start it with `judder run`.
# Paths are relative to this file. docs/config.md lists every key.

site: plant1                  # topics start with judder/plant1/
state_dir: state              # alarms, baselines, trends and captures
# model: my.onnx              # from judder-train; the built-in model otherwise

# mqtt:                       # without a broker, see the page or `judder run --print`
#   host: 127.0.0.1
#   port: 1883
#   username: judder
#   password_file: mqtt-password
#   tls: {ca_file: ca.pem}
#   commands: true            # obey acknowledge, shelve, label, ... from the broker

page:                         # http://127.0.0.1:8472/
  port: 8472

sources:
  sensor:
    $source
  # daq: {type: nidaq, channels: [cDAQ1Mod1/ai0], rate_hz: 12800, sensitivity_mv_per_g: 100}
  # rec: {type: file, paths: [monday.wav, tuesday.wav], speed: max}

machines:
$machine
    learn_s: 86400            # seconds of steady, healthy running to learn from
    # limits: {zones: medium_rigid}
    # capture:                # a quick start: record this once, and judge from then on
    #   - {label: healthy, seconds: 60}
    # support:                # recordings of known conditions
    #   - {label: cavitation, files: [cavitation.wav]}
