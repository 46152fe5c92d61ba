// The top for any board with a clock and a UART: a configured network, stuckat_top, behind the host link.
// It resets itself from its registers' power-on values.
`default_nettype none

module stuckat_board #(
    parameter integer CLOCKS_PER_BIT = 104,  // clock frequency / baud rate
    parameter integer INPUTS         = 4,    // these six must match stuckat_top
    parameter integer IN_BITS        = 16,
    parameter integer OUT_BITS       = 16,
    parameter integer ACC_BITS       = 40,
    parameter integer DECISION_BITS  = 1,
    parameter integer COPIES         = 1,
    parameter [103:0] IDENTITY       = 0,    // as in stuckat_link
    parameter [31:0]  TAG            = 1
) (
    input  wire clk,
    input  wire rx,
    output wire tx
);
    // Long enough for an iCE40's block RAM to become readable after configuration.
    reg [8:0] age;
    initial age = 9'd0;
    wire rst = !age[8];
    always @(posedge clk) if (rst) age <= age + 9'd1;

    wire rx_valid, tx_valid, tx_ready, net_rst, cfg_valid, in_valid, out_valid, out_ready, out_last;
    wire [7:0] rx_data, tx_data;
    wire [207:0] cfg_command;
    wire [IN_BITS-1:0] in_data;
    wire [OUT_BITS-1:0] out_data;
    wire [ACC_BITS-1:0] out_acc;
    wire [DECISION_BITS-1:0] out_decision;
    wire [COPIES-1:0] out_disagree;
    wire [1:0] out_flags;
    wire unused_ready, unused_trace_valid;
    wire [128*COPIES-1:0] unused_trace;

    stuckat_uart_rx #(.CLOCKS_PER_BIT(CLOCKS_PER_BIT)) receiver (
        .clk(clk), .rst(rst), .rx(rx), .valid(rx_valid), .data(rx_data)
    );

    stuckat_uart_tx #(.CLOCKS_PER_BIT(CLOCKS_PER_BIT)) transmitter (
        .clk(clk), .rst(rst), .valid(tx_valid), .ready(tx_ready), .data(tx_data), .tx(tx)
    );

    stuckat_link #(
        .INPUTS(INPUTS), .IN_BITS(IN_BITS), .BEAT_BITS(3 + COPIES + DECISION_BITS + OUT_BITS + ACC_BITS),
        .IDENTITY(IDENTITY), .TAG(TAG)
    ) link (
        .clk(clk), .rst(rst), .rx_valid(rx_valid), .rx_data(rx_data),
        .tx_valid(tx_valid), .tx_ready(tx_ready), .tx_data(tx_data),
        .net_rst(net_rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command),
        .in_data(in_data), .in_valid(in_valid),
        .beat({out_last, out_flags, out_disagree, out_decision, out_data, out_acc}),
        .beat_valid(out_valid), .beat_ready(out_ready)
    );

    stuckat_top network (
        .clk(clk), .rst(net_rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command),
        .s_axis_tdata(in_data), .s_axis_tvalid(in_valid), .s_axis_tready(unused_ready),
        .m_axis_tdata(out_data), .m_axis_tvalid(out_valid), .m_axis_tready(out_ready), .m_axis_tlast(out_last),
        .m_axis_acc(out_acc), .m_axis_decision(out_decision), .m_axis_disagree(out_disagree),
        .m_axis_flags(out_flags), .trace_valid(unused_trace_valid), .trace_data(unused_trace)
    );
endmodule

`default_nettype wire
