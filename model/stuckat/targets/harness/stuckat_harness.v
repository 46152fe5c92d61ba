// The clock and the stimulus loop for a campaign under Icarus. cocotb arms a fault, raises `go`
// and sleeps until `done`, while every pattern streams through and every result goes to a file.
// Not synthesizable.
`default_nettype none

module stuckat_harness #(
    parameter integer IN_BITS       = 16,
    parameter integer OUT_BITS      = 16,
    parameter integer ACC_BITS      = 40,
    parameter integer DECISION_BITS = 1,
    parameter integer COPIES        = 1,
    parameter integer WORDS         = 1,   // inputs in stimulus.hex
    parameter integer BEATS         = 1,   // outputs that they give
    parameter [63:0]  CYCLE_LIMIT   = 100  // cocotb gives up on `done` after this many
);
    reg clk = 1'b0;
    always #5 clk = !clk;

    reg rst, cfg_valid, go = 1'b0, done = 1'b0;
    reg [207:0] cfg_command;

    reg [IN_BITS-1:0] stimulus [0:WORDS-1];
    integer sent = WORDS, received = 0, beat_file, trace_file;

    wire in_valid = sent < WORDS;
    wire in_ready, out_valid, out_last, trace_valid;
    wire [OUT_BITS-1:0] out_data;
    wire [ACC_BITS-1:0] out_acc;
    wire [DECISION_BITS-1:0] out_decision;
    wire [COPIES-1:0] out_disagree;
    wire [1:0] out_flags;
    wire [128*COPIES-1:0] trace_data;

    stuckat_top dut (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command),
        .s_axis_tdata(stimulus[sent]), .s_axis_tvalid(in_valid), .s_axis_tready(in_ready),
        .m_axis_tdata(out_data), .m_axis_tvalid(out_valid), .m_axis_tready(1'b1), .m_axis_tlast(out_last),
        .m_axis_acc(out_acc), .m_axis_decision(out_decision), .m_axis_disagree(out_disagree),
        .m_axis_flags(out_flags), .trace_valid(trace_valid), .trace_data(trace_data)
    );

    initial begin
        $readmemh("stimulus.hex", stimulus);
        beat_file  = $fopen("beats.hex", "w");
        trace_file = $fopen("trace.hex", "w");
    end

    always @(posedge go) begin
        sent     <= 0;
        received <= 0;
        done     <= 1'b0;
    end

    function [63:0] word(input [63:0] value);
        word = value;
    endfunction

    // An unknown valid or ready counts as an event, and is written down as an unknown record.
    wire unknown = ^{in_ready, out_valid, trace_valid} === 1'bx;
    wire taking  = in_valid && in_ready;
    wire writing = go && (unknown || out_valid || trace_valid);

    always @(posedge clk) begin
        if (taking) sent <= sent + 1;
        if (writing) begin
            if (trace_valid) $fdisplay(trace_file, "%h", trace_data);
            if (out_valid || unknown) begin
                $fdisplay(beat_file, "%h", {word(unknown ? 1'bx : out_last), word(out_flags), word(out_disagree),
                                            word(out_decision), word(out_data), word(out_acc)});
                received <= received + 1;
                if (received == BEATS - 1) begin
                    $fflush;
                    done <= 1'b1;
                end
            end
        end
    end
endmodule

`default_nettype wire
