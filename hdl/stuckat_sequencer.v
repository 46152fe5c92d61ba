// Walks one copy through an inference. A layer takes ceil(units / LANES) passes; a pass fetches
// every value that the layer reads, then drains its lanes a unit at a time. The first pass of
// all takes its values straight from the input stream.
//
// Values are numbered with the inputs first and then every unit in order.
// Python twin: stuckat.design.geometry.Geometry and stuckat.rtl.timing.
`default_nettype none

module stuckat_sequencer #(
    parameter integer         LAYERS       = 1,
    parameter integer         LANES        = 1,
    parameter [32*LAYERS-1:0] FIRST_SOURCE = 0,  // per layer: the first value that it reads
    parameter [32*LAYERS-1:0] LAST_SOURCE  = 3,  // per layer: the last
    parameter [32*LAYERS-1:0] LAST_UNIT    = 1,  // per layer: its last unit, counted over all layers
    parameter integer         ROW_BITS     = 8,  // width of a weight row address
    parameter integer         INDEX_BITS   = 8   // width of a value's or a unit's number
) (
    input  wire                  clk,
    input  wire                  rst,
    input  wire                  in_valid,
    output wire                  in_ready,
    input  wire                  draining,    // a drained unit is still on its way out
    output wire [15:0]           layer,
    output wire                  last_layer,
    output wire                  fetch,       // read `row` and `source`, and multiply them
    output reg                   first,       // with fetch: the first of its pass
    output reg  [ROW_BITS-1:0]   row,
    output reg  [INDEX_BITS-1:0] source,
    output wire                  drain,       // take the next lane's sum as `unit`
    output reg  [INDEX_BITS-1:0] unit
);
    localparam [1:0] FETCH = 0, SETTLE = 1, DRAIN = 2, FLUSH = 3;
    localparam LAYER_BITS = LAYERS > 1 ? $clog2(LAYERS) : 1;
    localparam LANE_BITS  = LANES > 1 ? $clog2(LANES) : 1;
    localparam [31:0] LAST_LAYER = LAYERS - 1;
    localparam [31:0] LAST_LANE  = LANES - 1;

    reg [1:0] state;
    reg [LAYER_BITS-1:0] k;
    reg [LANE_BITS-1:0] lane;
    reg streaming;

    wire [LAYER_BITS-1:0] next_k = k + 1'b1;
    wire pass_ends  = source == LAST_SOURCE[32*k +: INDEX_BITS];
    wire layer_ends = unit == LAST_UNIT[32*k +: INDEX_BITS];

    assign layer      = {{(16 - LAYER_BITS){1'b0}}, k};
    assign last_layer = k == LAST_LAYER[LAYER_BITS-1:0];
    assign in_ready   = streaming && !rst;
    assign fetch      = state == FETCH && (!streaming || in_valid);
    // The last layer's units leave one by one, so that the output stream can stall them.
    assign drain      = state == DRAIN && !(last_layer && draining);

    wire restart = rst || (state == FLUSH && last_layer && !draining);

    always @(posedge clk)
        if (restart) begin
            state     <= FETCH;
            streaming <= 1'b1;
            first     <= 1'b1;
            k         <= 0;
            row       <= 0;
            source    <= 0;
            unit      <= 0;
        end else if (fetch) begin
            first  <= pass_ends;
            row    <= row + 1'b1;
            source <= source + 1'b1;
            if (pass_ends) begin
                state     <= SETTLE;
                streaming <= 1'b0;
            end
        end else if (state == SETTLE) begin
            state <= DRAIN;
            lane  <= 0;
        end else if (drain) begin
            unit   <= unit + 1'b1;
            lane   <= lane + 1'b1;
            source <= FIRST_SOURCE[32*k +: INDEX_BITS];
            if (layer_ends) state <= FLUSH;
            else if (lane == LAST_LANE[LANE_BITS-1:0]) state <= FETCH;
        end else if (state == FLUSH && !draining) begin
            state  <= FETCH;
            k      <= next_k;
            source <= FIRST_SOURCE[32*next_k +: INDEX_BITS];
        end
endmodule

`default_nettype wire
