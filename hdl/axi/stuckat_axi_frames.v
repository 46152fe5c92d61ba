// Turns each frame of an AXI4-Stream into exactly one pattern: a short frame is padded with zeros, and the rest of
// a long one is dropped. Either is flagged on that pattern's outputs, and the next frame starts afresh.
// Latency: none.
`default_nettype none

module stuckat_axi_frames #(
    parameter integer INPUTS = 4,   // beats in a frame of the right length
    parameter integer BITS   = 16   // width of an input word
) (
    input  wire            clk,
    input  wire            rst,
    input  wire            hold,         // start no frame
    output wire            idle,         // no pattern is in the network
    input  wire [BITS-1:0] s_axis_tdata,
    input  wire            s_axis_tlast,
    input  wire            s_axis_tvalid,
    output wire            s_axis_tready,
    output wire [BITS-1:0] in_data,
    output wire            in_valid,
    input  wire            in_ready,
    input  wire            finished,     // a pattern's last output has left
    output wire            frame_short,  // of the pattern whose outputs are leaving
    output wire            frame_long
);
    localparam COUNT_BITS = INPUTS > 1 ? $clog2(INPUTS) : 1;
    localparam [31:0] LAST = INPUTS - 1;

    reg [COUNT_BITS-1:0] count;
    reg padding, dropping;
    // The network holds at most two whole patterns: one in the copies, and one at the output.
    reg [1:0] patterns;
    reg [1:0] older, newer;  // the verdicts on their frames

    wire is_open  = !dropping && (count != 0 || !hold);
    wire accepted = in_valid && in_ready;
    wire complete = accepted && count == LAST[COUNT_BITS-1:0];
    wire [1:0] verdict = {!padding && !s_axis_tlast, padding};  // with complete: {long, short}

    assign in_data       = padding ? {BITS{1'b0}} : s_axis_tdata;
    assign in_valid      = padding || (s_axis_tvalid && is_open);
    assign s_axis_tready = dropping || (!padding && is_open && in_ready);
    assign idle          = count == 0 && patterns == 0;
    assign {frame_long, frame_short} = older;

    always @(posedge clk)
        if (rst) begin
            count    <= 0;
            padding  <= 1'b0;
            dropping <= 1'b0;
            patterns <= 2'd0;
            older    <= 2'b00;
        end else begin
            if (accepted) begin
                count    <= complete ? {COUNT_BITS{1'b0}} : count + 1'b1;
                padding  <= !complete && (padding || s_axis_tlast);
                dropping <= complete && verdict[1];
            end else if (s_axis_tvalid && s_axis_tlast) dropping <= 1'b0;

            patterns <= patterns + {1'b0, complete} - {1'b0, finished};
            if (complete) newer <= verdict;
            if (complete && patterns == {1'b0, finished}) older <= verdict;
            else if (finished) older <= newer;
        end
endmodule

`default_nettype wire
