// cocotb's top in a bulk run: the player's clock, its stimulus, and its records as lines of hexadecimal.
// bulk_test.py drives `instruction`, and ends the run. Not synthesizable.
`default_nettype none

module stuckat_bench #(
    parameter integer WORD_BITS      = 64,
    parameter integer BEAT_BITS      = 64,
    parameter integer TRACE_BITS     = 64,
    parameter integer STIMULUS_LINES = 1
);
    reg clk = 1'b0;
    always #5 clk = !clk;

    reg [255:0] instruction;
    reg [WORD_BITS-1:0] stimulus [0:STIMULUS_LINES-1];
    wire [31:0] step, address;
    wire beat_valid, trace_valid, summary_valid, done;
    wire [BEAT_BITS-1:0] beat;
    wire [TRACE_BITS-1:0] trace;
    wire [383:0] summary;
    integer beats_file, traces_file, summaries_file;

    stuckat_player #(.WORD_BITS(WORD_BITS), .BEAT_BITS(BEAT_BITS), .TRACE_BITS(TRACE_BITS)) player (
        .clk(clk), .step(step), .instruction(instruction), .address(address), .word(stimulus[address]),
        .beat_valid(beat_valid), .beat(beat), .trace_valid(trace_valid), .trace_record(trace),
        .summary_valid(summary_valid), .summary(summary), .done(done)
    );

    initial begin
        $readmemh("stimulus.hex", stimulus);
        beats_file     = $fopen("beats.hex", "w");
        traces_file    = $fopen("traces.hex", "w");
        summaries_file = $fopen("summaries.hex", "w");
    end

    wire has_record = beat_valid || trace_valid || summary_valid;

    always @(posedge clk)
        if (has_record) begin
            if (beat_valid) $fdisplay(beats_file, "%h", beat);
            if (trace_valid) $fdisplay(traces_file, "%h", trace);
            if (summary_valid) $fdisplay(summaries_file, "%h", summary);
        end
endmodule

`default_nettype wire
