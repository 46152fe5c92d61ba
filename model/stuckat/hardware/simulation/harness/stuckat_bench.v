// cocotb's top in a bulk run: the player's clock, its stimulus, and its records as lines of hexadecimal.
// bulk_test.py drives `instruction`, and ends the run. Not synthesizable.
`default_nettype none

module stuckat_bench #(
    parameter integer WORD_BITS  = 64,
    parameter integer BEAT_BITS  = 64,
    parameter integer TRACE_BITS = 64,
    parameter integer WORDS      = 1    // lines of stimulus.hex
);
    reg clk = 1'b0;
    always #5 clk = !clk;

    reg [255:0] instruction;
    reg [WORD_BITS-1:0] stimulus [0:WORDS-1];
    wire [31:0] step, place;
    wire beat_valid, trace_valid, summary_valid, done;
    wire [BEAT_BITS-1:0] beat;
    wire [TRACE_BITS-1:0] trace;
    wire [383:0] summary;
    integer beats, traces, summaries;

    stuckat_player #(.WORD_BITS(WORD_BITS), .BEAT_BITS(BEAT_BITS), .TRACE_BITS(TRACE_BITS)) player (
        .clk(clk), .step(step), .instruction(instruction), .place(place), .word(stimulus[place]),
        .beat_valid(beat_valid), .beat(beat), .trace_valid(trace_valid), .record(trace),
        .summary_valid(summary_valid), .summary(summary), .done(done)
    );

    initial begin
        $readmemh("stimulus.hex", stimulus);
        beats     = $fopen("beats.hex", "w");
        traces    = $fopen("traces.hex", "w");
        summaries = $fopen("summaries.hex", "w");
    end

    wire writing = beat_valid || trace_valid || summary_valid;

    always @(posedge clk)
        if (writing) begin
            if (beat_valid) $fdisplay(beats, "%h", beat);
            if (trace_valid) $fdisplay(traces, "%h", trace);
            if (summary_valid) $fdisplay(summaries, "%h", summary);
        end
endmodule

`default_nettype wire
