// The control of one core: the sequencer, and a strobe for each stage of the pipeline.
// Every fetch and every drain passes the stages in order, and none of them stalls.
// Python twin: stuckat.rtl.timing.inference_cycles.
`default_nettype none

module stuckat_pipeline #(
    parameter integer         LAYERS        = 1,
    parameter integer         LANES         = 2,  // multipliers
    parameter [32*LAYERS-1:0] FIRST_SOURCE  = 0,  // per layer: the first value that it reads
    parameter [32*LAYERS-1:0] LAST_SOURCE   = 3,  // per layer: the last
    parameter [32*LAYERS-1:0] END_UNIT      = 2,  // per layer: the unit after its last, counted over all layers
    parameter integer         LAYER_BITS    = 1,  // width of a layer's number
    parameter integer         LANE_BITS     = 1,  // of a lane's
    parameter integer         ROW_BITS      = 2,  // of a weight row address
    parameter integer         UNIT_BITS     = 3,  // of a value's or a unit's number
    parameter integer         READ_LATENCY  = 5,  // of stuckat_store; from 3 + GUARDED
    parameter integer         GUARDED       = 0,  // 1 if the values and the zero points pass a decoder
    parameter integer         SCANS         = 0,  // 1 to show the lanes' sums while they grow, for a checker
    parameter integer         CENTRE_CYCLES = 0,  // 1 if zero points are taken from the weights
    parameter integer         ROUND_CYCLES  = 0,  // 1 if each product is rounded
    parameter integer         EXTRA_LATENCY = 0   // of the hidden layers' stuckat_activation
) (
    input  wire                  clk,
    input  wire                  restart,
    input  wire                  in_valid,        // from here to `unit`: as in stuckat_sequencer
    output wire                  in_ready,
    input  wire                  taken,
    output wire [LAYER_BITS-1:0] layer,
    output wire                  fetch,
    output wire [ROW_BITS-1:0]   row,
    output wire [UNIT_BITS-1:0]  source,
    output wire                  drain,
    output wire [UNIT_BITS-1:0]  unit,

    // The stages of a fetch
    output wire                  read_value,      // read `value_source` from the value memory
    output wire [UNIT_BITS-1:0]  value_source,
    output wire [LAYER_BITS-1:0] value_layer,     // that reads it
    output wire                  read_zeros,      // read the zero points of the pass that begins
    output wire [LAYER_BITS-1:0] zeros_layer,
    output wire                  weights_valid,
    output wire                  multiply,
    output wire                  multiply_first,  // the first product of its pass
    output wire [LAYER_BITS-1:0] round_layer,     // a cycle later: the layer of that product

    // The stages of a drain
    output wire                  bias_valid,
    output wire                  align,           // shift the bias
    output wire [LAYER_BITS-1:0] align_layer,
    output wire                  pick,            // take one lane's sum of products
    output wire [LANE_BITS-1:0]  pick_lane,
    output wire                  show,            // that lane's sum is a true one: with `pick` or, with SCANS, so far
    output wire                  add,             // add the two
    output wire                  add_last_layer,  // that is for a unit of the last layer, whose stages end here
    output wire [LAYER_BITS-1:0] add_layer,
    output wire                  activate,        // start a hidden unit's activation
    output wire [LAYER_BITS-1:0] activate_layer,
    output wire                  activated,       // its output is there
    output wire                  store,           // write it to the value memory
    output wire [LAYER_BITS-1:0] store_layer
);
    // Each stage is named by the number of cycles since the fetch or the drain.
    localparam integer READ       = READ_LATENCY;
    localparam integer READ_ZEROS = READ - 1 - GUARDED;
    localparam integer MULTIPLY   = READ + CENTRE_CYCLES;
    localparam integer READ_VALUE = MULTIPLY - 2 - GUARDED;
    localparam integer ROUND      = MULTIPLY + 1;
    localparam integer PICK       = ROUND + ROUND_CYCLES;
    localparam integer ALIGN      = PICK - 1;
    localparam integer ADD        = PICK + (LANES > 1 ? 1 : 0);
    localparam integer ACTIVATE   = ADD + 1;
    localparam integer ACTIVATED  = ACTIVATE + 2 + EXTRA_LATENCY;
    localparam integer STORE      = ACTIVATED + 1;
    localparam integer TURNAROUND = STORE + 1 - READ_VALUE;  // from a drain to the first fetch that may read its value
    localparam [31:0]  LAST_LAYER = LAYERS - 1;
    localparam [32*LAYERS-1:0] LAST_UNIT = END_UNIT - {LAYERS{32'd1}};

    // A layer reads the newest value last, so only one with few inputs has to wait for it.
    function [32*LAYERS-1:0] pauses(input integer turnaround);
        integer k, fan_in;
        for (k = 0; k < LAYERS; k = k + 1) begin
            fan_in = LAST_SOURCE[32*k +: 32] - FIRST_SOURCE[32*k +: 32] + 1;
            pauses[32*k +: 32] = turnaround > fan_in ? turnaround - fan_in : 0;
        end
    endfunction

    wire first;
    wire [LANE_BITS-1:0] drained_lane, lane;

    stuckat_sequencer #(
        .LAYERS(LAYERS), .LANES(LANES), .FIRST_SOURCE(FIRST_SOURCE), .LAST_SOURCE(LAST_SOURCE),
        .LAST_UNIT(LAST_UNIT), .PAUSES(pauses(TURNAROUND)),
        .LAYER_BITS(LAYER_BITS), .LANE_BITS(LANE_BITS), .ROW_BITS(ROW_BITS), .UNIT_BITS(UNIT_BITS)
    ) sequencer (
        .clk(clk), .restart(restart), .in_valid(in_valid), .in_ready(in_ready), .taken(taken), .layer(layer),
        .fetch(fetch), .first(first), .row(row), .source(source), .drain(drain), .lane(drained_lane), .unit(unit)
    );

    generate
        if (SCANS != 0) begin : g_scan
            wire [LANE_BITS-1:0] scanned_lane;

            stuckat_scan #(
                .LAYERS(LAYERS), .LANES(LANES), .LAST_UNIT(LAST_UNIT), .LAYER_BITS(LAYER_BITS), .LANE_BITS(LANE_BITS),
                .UNIT_BITS(UNIT_BITS)
            ) scan (
                .clk(clk), .restart(restart), .fetch(fetch), .drain(drain), .layer(layer), .unit(unit), .lane(scanned_lane)
            );

            assign lane = drain ? drained_lane : scanned_lane;
        end else begin : g_no_scan
            assign lane = drained_lane;
        end
    endgenerate

    // Each is indexed by stage: a fetch, the first fetch of a pass, a drain, or a hidden unit's drain is there.
    reg [PICK:1] fetch_at;
    reg [MULTIPLY:1] first_at;
    reg [ADD:1] drain_at;
    reg [STORE:1] hidden_at;
    wire first_fetch  = fetch && first;
    wire hidden_drain = drain && layer != LAST_LAYER[LAYER_BITS-1:0];

    always @(posedge clk)
        if (restart) begin
            fetch_at  <= 0;
            first_at  <= 0;
            drain_at  <= 0;
            hidden_at <= 0;
        end else begin
            fetch_at  <= {fetch_at[PICK-1:1], fetch};
            first_at  <= {first_at[MULTIPLY-1:1], first_fetch};
            drain_at  <= {drain_at[ADD-1:1], drain};
            hidden_at <= {hidden_at[STORE-1:1], hidden_drain};
        end

    // The numbers that go with them
    reg [STORE*LAYER_BITS-1:0] layers;
    wire [LAYER_BITS-1:0] layer_at [1:STORE];

    always @(posedge clk) layers <= {layers[(STORE-1)*LAYER_BITS-1:0], layer};

    genvar stage;
    generate
        for (stage = 1; stage <= STORE; stage = stage + 1) begin : g_stage
            assign layer_at[stage] = layers[(stage-1)*LAYER_BITS +: LAYER_BITS];
        end
    endgenerate

    stuckat_delay #(.BITS(UNIT_BITS), .CYCLES(READ_VALUE)) source_delay (.clk(clk), .early(source), .late(value_source));
    stuckat_delay #(.BITS(LANE_BITS), .CYCLES(PICK)) lane_delay (.clk(clk), .early(lane), .late(pick_lane));

    assign read_value     = fetch_at[READ_VALUE];
    assign value_layer    = layer_at[READ_VALUE];
    assign read_zeros     = first_at[READ_ZEROS];
    assign zeros_layer    = layer_at[READ_ZEROS];
    assign weights_valid  = fetch_at[READ];
    assign multiply       = fetch_at[MULTIPLY];
    assign multiply_first = first_at[MULTIPLY];
    assign round_layer    = layer_at[ROUND];
    assign bias_valid     = drain_at[READ];
    assign align          = drain_at[ALIGN];
    assign align_layer    = layer_at[ALIGN];
    assign pick           = drain_at[PICK];
    assign show           = pick || (SCANS != 0 && fetch_at[PICK]);
    assign add            = drain_at[ADD];
    assign add_last_layer = add && !hidden_at[ADD];
    assign add_layer      = layer_at[ADD];
    assign activate       = hidden_at[ACTIVATE];
    assign activate_layer = layer_at[ACTIVATE];
    assign activated      = hidden_at[ACTIVATED];
    assign store          = hidden_at[STORE];
    assign store_layer    = layer_at[STORE];
endmodule

`default_nettype wire
