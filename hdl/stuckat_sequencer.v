// Walks one copy through an inference. A layer takes ceil(units / LANES) passes; a pass fetches
// every value that the layer reads, then drains its lanes a unit at a time. The first pass of
// all goes at the pace of the input stream. After the last unit it waits for `restart`.
//
// Values are numbered with the inputs first and then every unit in order.
// Python twin: stuckat.spec.geometry.Geometry and stuckat.rtl.timing.
`default_nettype none

module stuckat_sequencer #(
    parameter integer         LAYERS       = 1,
    parameter integer         LANES        = 1,  // multipliers
    parameter [32*LAYERS-1:0] FIRST_SOURCE = 0,  // per layer: the first value that it reads
    parameter [32*LAYERS-1:0] LAST_SOURCE  = 3,  // per layer: the last
    parameter [32*LAYERS-1:0] LAST_UNIT    = 1,  // per layer: its last unit, counted over all layers
    parameter [32*LAYERS-1:0] PAUSES       = 0,  // per layer: cycles to wait before it, up to 31
    parameter integer         LAYER_BITS   = 1,  // width of a layer's number
    parameter integer         LANE_BITS    = 1,  // of a lane's
    parameter integer         ROW_BITS     = 8,  // of a weight row address
    parameter integer         UNIT_BITS    = 8   // of a value's or a unit's number
) (
    input  wire                  clk,
    input  wire                  restart,
    input  wire                  in_valid,
    output reg                   in_ready,
    input  wire                  taken,       // a unit of the last layer has left the copy
    output reg  [LAYER_BITS-1:0] layer,
    output wire                  fetch,       // read `row` and `source`, and multiply them
    output reg                   first,       // with fetch: the first of its pass
    output reg  [ROW_BITS-1:0]   row,
    output reg  [UNIT_BITS-1:0]  source,
    output wire                  drain,       // take `lane`'s sum as `unit`
    output reg  [LANE_BITS-1:0]  lane,
    output reg  [UNIT_BITS-1:0]  unit
);
    localparam [31:0] LAST_LAYER = LAYERS - 1, LAST_LANE = LANES - 1;
    localparam [32*LAYERS-1:0] NEXT_SOURCE = FIRST_SOURCE >> 32, NEXT_PAUSE = PAUSES >> 32;

    reg fetching, draining;
    reg [4:0] pause;
    reg [1:0] in_flight;  // units of the last layer; the copy has room for two, so that the output can stall them

    wire [31:0] k = {{(32 - LAYER_BITS){1'b0}}, layer};
    wire last_layer = k == LAST_LAYER;
    wire pass_ends  = source == LAST_SOURCE[32*k +: UNIT_BITS];
    wire layer_ends = unit == LAST_UNIT[32*k +: UNIT_BITS];
    wire [4:0] next_pause = NEXT_PAUSE[32*k +: 5];
    wire drains_output = drain && last_layer;

    assign fetch = fetching && (!in_ready || in_valid);
    assign drain = draining && !in_flight[1];

    always @(posedge clk)
        if (restart) begin
            fetching  <= 1'b1;
            draining  <= 1'b0;
            in_ready  <= 1'b1;
            first     <= 1'b1;
            pause     <= 0;
            in_flight <= 0;
            layer     <= 0;
            row       <= 0;
            source    <= 0;
            lane      <= 0;
            unit      <= 0;
        end else begin
            if (drains_output != taken) in_flight <= drains_output ? in_flight + 2'd1 : in_flight - 2'd1;

            if (fetch) begin
                first  <= pass_ends;
                row    <= row + 1'b1;
                source <= source + 1'b1;
                if (pass_ends) begin
                    fetching <= 1'b0;
                    draining <= 1'b1;
                    in_ready <= 1'b0;
                end
            end else if (drain) begin
                unit <= unit + 1'b1;
                lane <= lane + 1'b1;
                if (layer_ends) begin
                    fetching <= !last_layer && next_pause == 0;
                    draining <= 1'b0;
                    pause    <= next_pause;
                    source   <= NEXT_SOURCE[32*k +: UNIT_BITS];
                    lane     <= 0;
                    if (!last_layer) layer <= layer + 1'b1;
                end else if (lane == LAST_LANE[LANE_BITS-1:0]) begin
                    fetching <= 1'b1;
                    draining <= 1'b0;
                    source   <= FIRST_SOURCE[32*k +: UNIT_BITS];
                    lane     <= 0;
                end
            end else if (pause != 0) begin
                pause    <= pause - 5'd1;
                fetching <= pause == 1;
            end
        end
endmodule

`default_nettype wire
