# Sensor profiles. Copy the ones that you need into the site file, and start a source from one:
#
#   sources:
#     usb: {like: iis3dwb, port: /dev/judder/pump1}
#
# The figures are nominal, and none of these sensors was tried: check them against the data sheet,
# and take an IEPE sensor's sensitivity from its own calibration sheet.
templates:
  # The usual industrial accelerometer on an NI 9234, whose rates are 51,200 / n. Add `channels`.
  iepe_100mv:
    type: nidaq
    rate_hz: 12800
    sensitivity_mv_per_g: 100
    excitation_ma: 2
    range_v: 5
    full_scale_g: 50

  # A more sensitive one, for slow and quiet machines. It settles more slowly.
  iepe_500mv:
    type: nidaq
    rate_hz: 12800
    sensitivity_mv_per_g: 500
    excitation_ma: 2
    range_v: 5
    full_scale_g: 10
    settle_s: 20

  # ADXL1002, analogue, on a 5 V supply, into a DC-coupled voltage input. Add `channels`.
  adxl1002:
    type: nidaq
    input: voltage
    rate_hz: 25600
    sensitivity_mv_per_g: 40
    zero_v: 2.5
    full_scale_g: 50

  # IIS3DWB at 16 g, over native USB. The frames carry the scale, 0.000488 g per count.
  # Its 6 kHz band takes in the resonances that early bearing damage rings. Add `port`.
  iis3dwb:
    type: serial
    format: frames
    rate_hz: 26667
    full_scale_g: 16

  # ADXL355 at 8 g, printing raw counts over native USB. Quiet, but it sees only to 1 kHz, so
  # bearing damage shows late. Add `port`.
  adxl355:
    type: serial
    format: csv
    rate_hz: 4000
    counts_per_g: 64000
    full_scale_g: 8

  # ADXL345 at 16 g and full resolution, printing raw counts through a UART. Noisy, and its clock
  # may be some per cent off. For unbalance, looseness and advanced damage. Add `port`.
  adxl345:
    type: serial
    format: csv
    baud: 921600
    rate_hz: 3200
    counts_per_g: 256
    full_scale_g: 16

  # Digiducer 333D01, which states its own calibration. With several, add `device`: a serial number.
  digiducer:
    type: audio
    device: "333D01"
    rate_hz: 48000

  # ADXL345 at full resolution, through Linux's IIO driver. Add `path`.
  adxl345_iio:
    type: raw
    sample: "le:s13/16>>0"
    channels: 3
    rate_hz: 3200
    counts_per_g: 256
    full_scale_g: 16

  # NCD's Smart Vibration Sensor V4 in raw mode, as its Node-RED library decodes it. Add `topic`.
  # Channel 3 is the temperature.
  ncd_v4:
    type: mqtt
    where: {mode: 1, fft_confidence: "100.00%"}
    channels: [data.x, data.y, data.z, temperature]
    unit: g

  # Sensemore's sensors behind a Senseway gateway that sends waveforms over MQTT, at a range of 16 g.
  # Add `topic: prod/device/SENSOR_MAC/measure/+/chunk/+`, and its calibrated rate as `rate_hz`.
  sensemore_16g:
    type: mqtt
    parts: count_down
    sample: "<i2"
    channels: [x, y, z]
    rate_hz: 12800
    counts_per_g: 2048
    full_scale_g: 16

  # CTC's WS300 behind an ACCESS360 gateway. Add `topic`, and `where: {Reading.Serial: NUMBER}`.
  ctc_ws300:
    type: mqtt
    channels: [Reading.X, Reading.Y, Reading.Z]
    unit: g
