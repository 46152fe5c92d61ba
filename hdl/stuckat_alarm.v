// Compares a design's streams with its checker's, and holds the alarm until reset.
// All that follows a comparator is built twice, as two rails that meet only in the last gate before each pin.
// Latency: none, so that a wrong beat and the alarm come together. Python twin: stuckat.spec.checker.Checker.
`default_nettype none

module stuckat_alarm #(
    parameter integer BITS = 16  // of a beat
) (
    input  wire            clk,
    input  wire            rst,
    input  wire [1:0]      in_ready,   // of each pair: the design's lowest, then the checker's
    input  wire [1:0]      out_valid,
    input  wire            out_last,   // the design's
    input  wire            out_ready,
    input  wire [BITS-1:0] design_beat,
    input  wire [BITS-1:0] checker_beat,
    input  wire [1:0]      failing,    // per rail: the checker has found a fault in the inference that it works on
    input  wire [1:0]      failed,     // per rail, with the last beat: it found one in that beat's inference
    output wire            alarm,
    output wire            flag        // with the last beat: anything was found in its inference
);
    wire [1:0] wrong_beat, alarms, flags;
    wire finished = out_valid[0] && out_last && out_ready;

    stuckat_comparator #(.BITS(BITS)) beat_comparator (
        .clk(clk), .rst(rst), .valid(out_valid), .design_word(design_beat), .checker_word(checker_beat), .fails(wrong_beat)
    );

    genvar r;
    generate
        for (r = 0; r < 2; r = r + 1) begin : g_rail
            (* keep_hierarchy = "yes" *)
            stuckat_alarm_rail rail (
                .clk(clk), .rst(rst), .in_ready(in_ready), .wrong_beat(wrong_beat[r]), .failing(failing[r]),
                .failed(failed[r]), .finished(finished), .alarm(alarms[r]), .flag(flags[r])
            );
        end
    endgenerate

    assign alarm = |alarms;
    assign flag  = out_last && |flags;
endmodule

`default_nettype wire
