// Cuts each frame of an AXI4-Stream into patterns, and ends one output frame for each input frame. If a frame ends
// within a pattern, that pattern is padded with zeros and flagged as short. Nothing is dropped.
// Latency: none.
`default_nettype none

module stuckat_axi_frames #(
    parameter integer INPUTS = 4,   // beats in a pattern
    parameter integer BITS   = 16   // width of an input word
) (
    input  wire            clk,
    input  wire            rst,
    input  wire            hold,        // start no pattern
    output wire            idle,        // no pattern is in the network
    input  wire [BITS-1:0] s_axis_tdata,
    input  wire            s_axis_tlast,
    input  wire            s_axis_tvalid,
    output wire            s_axis_tready,
    output wire [BITS-1:0] in_data,
    output wire            in_valid,
    input  wire            in_ready,
    input  wire            finished,    // a pattern's last output has left
    output wire            is_short,    // the pattern whose outputs are leaving was padded
    output wire            ends_frame   // it was the last of its frame
);
    localparam COUNT_BITS = INPUTS > 1 ? $clog2(INPUTS) : 1;
    localparam [31:0] LAST = INPUTS - 1;

    reg [COUNT_BITS-1:0] count;
    reg padding;
    // The network holds at most two whole patterns: one in the copies, and one at the output.
    reg [1:0] patterns;
    reg [1:0] older, newer;  // the verdicts on them

    wire is_open  = count != 0 || !hold;
    wire accepted = in_valid && in_ready;
    wire complete = accepted && count == LAST[COUNT_BITS-1:0];
    wire has_ended = padding || s_axis_tlast;   // with accepted: the frame's last beat is in
    wire [1:0] verdict = {has_ended, padding};  // with complete

    assign in_data       = padding ? {BITS{1'b0}} : s_axis_tdata;
    assign in_valid      = padding || (s_axis_tvalid && is_open);
    assign s_axis_tready = !padding && is_open && in_ready;
    assign idle          = count == 0 && patterns == 0;
    assign {ends_frame, is_short} = older;

    always @(posedge clk)
        if (rst) begin
            count    <= 0;
            padding  <= 1'b0;
            patterns <= 2'd0;
            older    <= 2'b00;
        end else begin
            if (accepted) begin
                count   <= complete ? {COUNT_BITS{1'b0}} : count + 1'b1;
                padding <= has_ended && !complete;
            end

            patterns <= patterns + {1'b0, complete} - {1'b0, finished};
            if (complete) newer <= verdict;
            if (complete && patterns == {1'b0, finished}) older <= verdict;
            else if (finished) older <= newer;
        end
endmodule

`default_nettype wire
